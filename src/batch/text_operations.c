/*-------------------------------------------------------------------------
 *
 * text_operations.c
 *	  The operations of formulas on text.
 *
 *-------------------------------------------------------------------------
 */
#include "base/lanes.h"
#include "batch/automaton.h"
#include "batch/convert.h"
#include "batch/digits.h"
#include "batch/operations.h"
#include "batch/spell.h"

#define HIGH_BITS DF_EACH_BYTE(0x80)

/* The bytes of a word that lie within so many. */
static inline uint64_t
first_bytes(uint64_t word, size_t len)
{
	return len < 8 ? word & ((UINT64_C(1) << 8 * len) - 1) : word;
}

/* The high bit of each byte that lies in a range of ASCII. */
static inline uint64_t
bytes_between(uint64_t word, char first, char last)
{
	uint64_t low = word & ~HIGH_BITS;

	return (low + DF_EACH_BYTE(0x80 - first)) &
		   ~(low + DF_EACH_BYTE(0x7F - last)) & ~word & HIGH_BITS;
}

static inline size_t
count_characters(DfString text)
{
	size_t count = text.len;

	for (size_t i = 0; i < text.len; i += 8)
	{
		uint64_t word = first_bytes(df_load_word(text.data + i), text.len - i);
		uint64_t continuations = (word & ~(word << 1) & HIGH_BITS) >> 7;

		count -= continuations * DF_EACH_BYTE(1) >> 56;
	}
	return count;
}

/* The bytes of the first so many characters, or of all there are. */
static inline size_t
measure_characters(DfString text, int64_t count)
{
	size_t len = 0;

	for (; len < text.len; len++)
	{
		if ((text.data[len] & 0xC0) != 0x80 && count-- == 0)
			break;
	}
	return len;
}

static inline bool
change_case(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			DfScalar *result)
{
	char first = calculation->formula.operation == DF_OP_LOWER ? 'A' : 'a';
	char *copy = df_text_room(calculation, a.size);
	uint64_t seen = 0;

	if (copy == NULL)
		return false;
	for (size_t i = 0; i < a.size; i += 8)
	{
		uint64_t word = first_bytes(df_load_word(a.value.text + i), a.size - i);

		seen |= word;
		word = htole64(
			word ^ bytes_between(word, first, (char) (first + 'z' - 'a')) >> 2);
		memcpy(copy + i, &word, sizeof(word));
	}
	return ((seen & HIGH_BITS) == 0 ||
			calculation->formula.only_ascii_has_case) &&
		   df_give_text((DfString){copy, a.size}, result);
}

static inline bool
measure(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		DfScalar *result)
{
	result->value.integer = (int64_t) count_characters(df_scalar_text(a));
	return true;
}

static inline bool
cut(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	DfScalar *result)
{
	DfString text = df_scalar_text(a);

	df_string_advance(&text,
					  measure_characters(text, calculation->formula.skipped));
	if (calculation->formula.kept < (int64_t) text.len)
		text.len = measure_characters(text, calculation->formula.kept);
	return df_give_text(text, result);
}

static inline bool
take_last(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		  DfScalar *result)
{
	size_t start = a.size;

	for (int64_t left = calculation->formula.kept; left > 0 && start > 0;)
		left -= (a.value.text[--start] & 0xC0) != 0x80;
	return df_give_text((DfString){a.value.text + start, a.size - start},
						result);
}

static inline DfString
without_last_spaces(DfString text)
{
	while (text.len > 0 && text.data[text.len - 1] == ' ')
		text.len--;
	return text;
}

static inline bool
trim(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	 DfScalar *result)
{
	DfOperation operation = calculation->formula.operation;
	DfString text = df_scalar_text(a);

	if (operation != DF_OP_TRIM_START)
		text = without_last_spaces(text);
	while (operation != DF_OP_TRIM_END && text.len > 0 && text.data[0] == ' ')
		df_string_advance(&text, 1);
	return df_give_text(text, result);
}

/* The bytes before the first delimiter, or all if there is none. */
static inline size_t
measure_field(DfString text, DfString delimiter)
{
	const char *end =
		delimiter.len == 1 ?
			memchr(text.data, delimiter.data[0], text.len) :
			memmem(text.data, text.len, delimiter.data, delimiter.len);

	return end != NULL ? (size_t) (end - text.data) : text.len;
}

static inline bool
split(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	  DfScalar *result)
{
	DfString delimiter = df_scalar_text(calculation->formula.constant);
	DfString text = df_scalar_text(a);

	for (int64_t left = calculation->formula.skipped; left > 0 && text.len > 0;
		 left--)
	{
		size_t len = measure_field(text, delimiter) + delimiter.len;

		df_string_advance(&text, DF_MIN(len, text.len));
	}
	text.len = measure_field(text, delimiter);
	return df_give_text(text, result);
}

static inline bool
replace(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		DfScalar *result)
{
	DfString old = df_scalar_text(calculation->formula.constant);
	DfString new = calculation->formula.replacement;
	DfString text = df_scalar_text(a);
	size_t len = measure_field(text, old);
	char *start;
	char *end;

	if (len == text.len)
		return df_give_text(text, result);
	end = start = df_text_room(
		calculation, text.len + (text.len - len) / old.len *
									(DF_MAX(new.len, old.len) - old.len));
	if (start == NULL)
		return false;
	for (; len < text.len; len = measure_field(text, old))
	{
		end = mempcpy(mempcpy(end, text.data, len), new.data, new.len);
		df_string_advance(&text, len + old.len);
	}
	end = mempcpy(end, text.data, len);
	return df_give_text((DfString){start, (size_t) (end - start)}, result);
}

static inline bool
concatenate(const DfCalculation *calculation, DfScalar a, DfScalar b,
			DfScalar *result)
{
	size_t size = (size_t) a.size + b.size;
	char *joined = df_text_room(calculation, size);

	if (joined == NULL)
		return false;
	memcpy(mempcpy(joined, a.value.text, a.size), b.value.text, b.size);
	return df_give_text((DfString){joined, size}, result);
}

static inline bool
locate(const DfCalculation *calculation, DfScalar a, DfScalar b,
	   DfScalar *result)
{
	size_t len = measure_field(df_scalar_text(a), df_scalar_text(b));

	if (len + b.size <= a.size)
		result->value.integer =
			(int64_t) count_characters((DfString){a.value.text, len}) + 1;
	return true;
}

static void
match(const DfCalculation *calculation)
{
	const DfVector vector = calculation->left;
	const DfVector result = calculation->result;
	const uint16_t *rows = calculation->rows->rows;
	int count = calculation->rows->count;
	uint8_t wanted =
		calculation->formula.comparison == DF_EQUAL ? DF_ACCEPTED : DF_REJECTED;
	uint8_t outcomes[DF_BATCH_ROWS];

	df_automaton_run(calculation->formula.automaton, &vector, calculation->rows,
					 outcomes);
	for (int i = 0; i < count; i++)
	{
		uint8_t state = vector.states[rows[i]];

		if (df_state_is_unconverted(state) || outcomes[rows[i]] == DF_UNDECIDED)
			df_vector_set(&result, rows[i], (DfScalar){.state = DF_RAW});
		else
			df_vector_set(&result, rows[i],
						  (DfScalar){{outcomes[rows[i]] == wanted}, 0, state});
	}
}

static inline bool
spell(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	  DfScalar *result)
{
	char *room = df_text_room(calculation, DF_MAX_SPELT_BYTES);

	return room != NULL &&
		   df_give_text(df_spell_scalar(calculation->operand_type, a, room),
						result);
}

static inline bool
parse(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	  DfScalar *result)
{
	return df_cast_text(&calculation->formula.type, df_scalar_text(a), result);
}

static inline bool
read_char(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		  DfScalar *result)
{
	size_t room = (size_t) calculation->formula.left->type.precision;
	DfString text = without_last_spaces(df_scalar_text(a));

	return (text.len <= room || count_characters(text) <= room) &&
		   df_give_text(text, result);
}

/* Whether it is spelt as PostgreSQL would, in groups of 8-4-4-4-12. */
static inline bool
is_canonical_uuid(DfString text)
{
	static const char dashes[] = "        -    -    -    -            ";
	static const uint8_t starts[] = {0, 16, DF_UUID_BYTES - sizeof(Lane)};
	Lane good = ~(Lane){0};

#pragma GCC unroll 3
	for (size_t i = 0; i < DF_LENGTHOF(starts); i++)
	{
		Lane bytes = load_lane(text.data + starts[i]);
		Lane shape = load_lane(dashes + starts[i]);

		good &= (Lane) (((shape == '-') & (bytes == '-')) |
						((shape != '-') &
						 ((bytes - '0' <= 9) | (bytes - 'a' <= 5))));
	}
	return text.len == DF_UUID_BYTES && lane_bits(good) == UINT16_MAX;
}

/* Takes capitals too, and 32 digits without dashes. */
static bool
respell_uuid(DfString text, char *canonical)
{
	bool has_dashes = text.len == DF_UUID_BYTES;

	for (int i = 0; i < DF_UUID_BYTES; i++)
	{
		if (!has_dashes && (i == 8 || i == 13 || i == 18 || i == 23))
			canonical[i] = '-';
		else
			canonical[i] = df_ascii_lower(*text.data++);
	}
	return (has_dashes || text.len == DF_UUID_BYTES - 4) &&
		   is_canonical_uuid((DfString){canonical, DF_UUID_BYTES});
}

static inline bool
read_uuid(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		  DfScalar *result)
{
	char *copy;

	if (is_canonical_uuid(df_scalar_text(a)))
		return df_give_text(df_scalar_text(a), result);
	copy = df_text_room(calculation, DF_UUID_BYTES);
	return copy != NULL && respell_uuid(df_scalar_text(a), copy) &&
		   df_give_text((DfString){copy, DF_UUID_BYTES}, result);
}

void
df_operate_on_text(const DfCalculation *calculation)
{
	switch (calculation->formula.operation)
	{
		case DF_OP_SPELL:
			df_operate(spell, DF_VALUE, *calculation);
			break;
		case DF_OP_PARSE:
			df_operate(parse, DF_VALUE, *calculation);
			break;
		case DF_OP_LOWER:
		case DF_OP_UPPER:
			df_operate(change_case, DF_VALUE, *calculation);
			break;
		case DF_OP_LENGTH:
			df_operate(measure, DF_VALUE, *calculation);
			break;
		case DF_OP_SUBSTRING:
			df_operate(cut, DF_VALUE, *calculation);
			break;
		case DF_OP_LAST:
			df_operate(take_last, DF_VALUE, *calculation);
			break;
		case DF_OP_TRIM:
		case DF_OP_TRIM_START:
		case DF_OP_TRIM_END:
			df_operate(trim, DF_VALUE, *calculation);
			break;
		case DF_OP_SPLIT:
			df_operate(split, DF_VALUE, *calculation);
			break;
		case DF_OP_REPLACE:
			df_operate(replace, DF_VALUE, *calculation);
			break;
		case DF_OP_CONCATENATE:
			df_operate(concatenate, DF_VALUE, *calculation);
			break;
		case DF_OP_POSITION:
			df_operate(locate, DF_VALUE, *calculation);
			break;
		case DF_OP_READ_CHAR:
			df_operate(read_char, DF_RAW, *calculation);
			break;
		case DF_OP_READ_UUID:
			df_operate(read_uuid, DF_RAW, *calculation);
			break;
		default:
			match(calculation);
	}
}
