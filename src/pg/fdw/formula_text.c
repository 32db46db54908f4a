/*-------------------------------------------------------------------------
 *
 * formula_text.c
 *	  Translate functions on text, and casts from and to it, into formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/fdw/regex.h"
#include "pg/fdw/translation.h"
#include "pg/types/types.h"

/* A DF_OP_MATCH, with what its automaton is built from. */
typedef struct Match
{
	DfFormula formula;
	DfRegex regex;
} Match;

/* In Turkish, for one, I is not the capital of i. */
static bool
translate_case_change(const FuncExpr *call, DfFormula *formula)
{
	static const char lower[] = "abcdefghijklmnopqrstuvwxyz";
	static const char upper[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	bool lowers = formula->operation == DF_OP_LOWER;
	Datum changed;

	if (!OidIsValid(call->inputcollid))
		return false;
	formula->only_ascii_has_case = df_ctype_is_c(call->inputcollid);
	changed = OidFunctionCall1Coll(call->funcid, call->inputcollid,
								   CStringGetTextDatum(lowers ? upper : lower));
	return strcmp(TextDatumGetCString(changed), lowers ? lower : upper) == 0;
}

/* A cast from char(n) keeps all that a formula has of the value. */
static bool
translate_range(const FuncExpr *call, DfFormula *formula)
{
	bool is_end = call->funcid == F_LEFT || call->funcid == F_RIGHT;
	int64 start = 1;

	formula->kept = PG_INT32_MAX;
	if ((!is_end && !df_integer_argument(call, 1, &start)) ||
		!df_integer_argument(call, is_end ? 1 : 2, &formula->kept))
		return false;
	formula->skipped = start - 1;
	return formula->skipped >= 0 && formula->kept >= 0;
}

static bool
compares_bytes(const FuncExpr *call)
{
	return OidIsValid(call->inputcollid) &&
		   get_collation_isdeterministic(call->inputcollid);
}

static bool
read_text_argument(const FuncExpr *call, int index, DfScalar *scalar)
{
	const Const *constant = df_constant_argument(call, index);

	if (constant != NULL)
		*scalar = df_scalar_from_datum(constant->constvalue,
									   constant->consttype, DF_TYPE_TEXT);
	return constant != NULL;
}

/* The text that split_part() or replace() looks for. */
static bool
translate_sought(const FuncExpr *call, DfFormula *formula)
{
	return compares_bytes(call) &&
		   read_text_argument(call, 1, &formula->constant) &&
		   formula->constant.size > 0;
}

static bool
translate_arguments(DfTranslation *translation, const FuncExpr *call,
					DfFormula *formula)
{
	DfScalar replacement;

	switch (formula->operation)
	{
		case DF_OP_LOWER:
		case DF_OP_UPPER:
			return translate_case_change(call, formula);
		case DF_OP_SUBSTRING:
		case DF_OP_LAST:
			return translate_range(call, formula);
		case DF_OP_SPLIT:
			return translate_sought(call, formula) &&
				   df_integer_argument(call, 2, &formula->skipped) &&
				   --formula->skipped >= 0;
		case DF_OP_REPLACE:
			if (!read_text_argument(call, 2, &replacement))
				return false;
			formula->replacement = df_scalar_text(replacement);
			return translate_sought(call, formula);
		case DF_OP_CONCATENATE:
		case DF_OP_POSITION:
			formula->right =
				df_translate_node(translation, lsecond(call->args));
			return formula->right != NULL &&
				   (formula->operation == DF_OP_CONCATENATE ||
					compares_bytes(call));
		default:
			return true;
	}
}

static DfFormula *
translate_match(const FuncExpr *call, const DfFormula *formula)
{
	const Const *pattern = df_constant_argument(call, 1);
	Oid function = call->funcid;
	Match *match;

	if (pattern == NULL || !compares_bytes(call))
		return NULL;
	match = palloc(sizeof(Match));
	*match =
		(Match){*formula,
				{DatumGetTextPP(pattern->constvalue), call->inputcollid,
				 function == F_TEXTICREGEXEQ || function == F_TEXTICREGEXNE}};
	match->formula.comparison =
		function == F_TEXTREGEXNE || function == F_TEXTICREGEXNE ?
			DF_NOT_EQUAL :
			DF_EQUAL;
	return df_regex_has_automaton(&match->regex) ? &match->formula : NULL;
}

void
df_bind_match(const DfFormula *formula)
{
	Match *match = (Match *) formula;
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(match));

	/* It serves every pass of a scan. */
	if (formula->automaton == NULL)
		match->formula.automaton = df_regex_automaton(&match->regex);
	MemoryContextSwitchTo(old);
}

DfFormula *
df_translate_text_call(DfTranslation *translation, const FuncExpr *call,
					   DfFormula *formula)
{
	if (formula->operation == DF_OP_MATCH)
		return translate_match(call, formula);
	return translate_arguments(translation, call, formula) ? formula : NULL;
}

static bool
is_plain_text(const DfType *type)
{
	return type->id == DF_TYPE_TEXT && type->text_form == DF_TEXT_PLAIN;
}

/* The spelling of floats and times depends on settings. */
DfFormula *
df_translate_text_cast(DfTranslation *translation, const CoerceViaIO *cast)
{
	DfFormula *formula = df_new_formula(DF_OP_PARSE, cast);
	const DfType *from;

	if ((formula->left = df_translate_node(translation, cast->arg)) == NULL)
		return NULL;
	from = &formula->left->type;
	if (formula->type.id == DF_TYPE_TIMESTAMPTZ)
		formula->type.zone = df_core_zone(session_timezone);
	if (is_plain_text(from))
		return formula->type.id < DF_TYPE_TEXT ? formula : NULL;

	formula->operation = DF_OP_SPELL;
	return is_plain_text(&formula->type) && (df_type_is_integer(from->id) ||
											 from->id == DF_TYPE_DECIMAL) ?
			   formula :
			   NULL;
}
