/*-------------------------------------------------------------------------
 *
 * match.c
 *	  Find each output column among a table's, or a name to add it under.
 *
 * A column that an earlier run made is known by its comment, whatever it is
 * called now.  Any other is the user's: it is found by its name, and never
 * altered.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/heap.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pg/relationalize/foreign.h"
#include "pg/relationalize/match.h"
#include "pg/relationalize/names.h"

typedef struct Existing
{
	const char *name;
	AttrNumber attnum;
	DfSqlType type;
	char *path; /* NULL if it is the user's */
	char *family;
	bool claimed;
} Existing;

typedef struct Matcher
{
	const DfOutputTable *table;
	bool is_emptied;
	bool ignores_case;
	List *existing;
	List *taken_names;
} Matcher;

static inline bool
same(const char *a, const char *b)
{
	return a != NULL && strcmp(a, b) == 0;
}

static inline bool
same_type(DfSqlType a, DfSqlType b)
{
	return a.typid == b.typid && a.typmod == b.typmod;
}

static void
read_existing(Matcher *matcher)
{
	bool is_child = matcher->table->parent != NULL;
	Relation relation = table_open(matcher->table->relid, NoLock);

	for (int i = 0; i < relation->rd_att->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(relation->rd_att, i);
		char *name = pstrdup(NameStr(attribute->attname));
		Existing *existing;

		if (attribute->attisdropped ||
			(is_child &&
			 (same(name, DF_ID_COLUMN) || same(name, DF_INDEX_COLUMN))))
			continue;
		existing = palloc(sizeof(Existing));
		*existing = (Existing){name, attribute->attnum,
							   .type = df_attribute_type(attribute)};
		df_parse_column_comment(GetComment(matcher->table->relid,
										   RelationRelationId,
										   attribute->attnum),
								&existing->path, &existing->family);
		matcher->existing = lappend(matcher->existing, existing);
		matcher->taken_names = lappend(matcher->taken_names, name);
	}
	table_close(relation, NoLock);
}

/* Whether a view, index, constraint or the like uses a column. */
static bool
has_dependents(Oid relid, AttrNumber attnum)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[3];
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[2], Anum_pg_depend_refobjsubid, BTEqualStrategyNumber,
				F_INT4EQ, Int32GetDatum(attnum));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return found;
}

static void
claim(DfColumnMatch *match, Existing *existing, DfColumnChange change)
{
	existing->claimed = true;
	match->name = existing->name;
	match->change = change;
}

/* Whether "path" is this one, or leads on from it. */
static bool
is_within(const char *path, const char *outer)
{
	size_t len = strlen(outer);

	return path != NULL && strncmp(path, outer, len) == 0 &&
		   strchr(".[", path[len]) != NULL;
}

/* Nulls need no column of their own where anything else has been seen. */
static bool
is_needless(const Matcher *matcher, const DfOutputColumn *column)
{
	ListCell *cell;

	if (!same(column->family, DF_FAMILY_NULL))
		return false;
	foreach (cell, matcher->existing)
	{
		if (is_within(((Existing *) lfirst(cell))->path, column->path))
			return true;
	}
	return false;
}

static void
match_by_comment(Matcher *matcher, DfColumnMatch *match)
{
	const DfOutputColumn *column = match->column;
	ListCell *cell;

	foreach (cell, matcher->existing)
	{
		Existing *existing = lfirst(cell);
		DfSqlType old = existing->type;

		if (!same(existing->path, column->path) ||
			!same(existing->family, column->family))
			continue;
		claim(match, existing, DF_COLUMN_AS_IS);

		/* A type of another family is one that the user has chosen since. */
		if (!same(df_type_family(old.typid),
				  df_type_family(column->type.typid)))
			return;
		match->type = column->is_decimal ?
						  df_decimal_supertype(old, column) :
						  df_family_supertype(old, column->type);
		if (!same_type(match->type, old))
			match->change = DF_COLUMN_WIDEN;
		return;
	}
}

static void
match_unused(Matcher *matcher, DfColumnMatch *match)
{
	ListCell *cell;

	foreach (cell, matcher->existing)
	{
		Existing *existing = lfirst(cell);

		if (existing->claimed || !same(existing->path, match->column->path) ||
			!(matcher->is_emptied || same(existing->family, DF_FAMILY_NULL)))
			continue;
		if (same_type(existing->type, match->type))
			claim(match, existing, DF_COLUMN_RELABEL);
		else if (!has_dependents(matcher->table->relid, existing->attnum))
			claim(match, existing, DF_COLUMN_REUSE);
		if (existing->claimed)
			return;
	}
}

static char *
suffixed_name(const DfOutputColumn *column)
{
	return psprintf("%s_%s", column->name, column->suffix);
}

/* Whether a column of the user's that has the path's plain name will do. */
static bool
suits(const Existing *existing, const DfOutputColumn *column)
{
	const char *family = df_type_family(getBaseType(existing->type.typid));

	if (same(column->family, DF_FAMILY_ARRAY))
		return !column->is_mixed && same(family, DF_FAMILY_NUMBER);
	if (column->is_mixed || same(family, DF_FAMILY_JSON))
		return same(family, df_type_family(column->type.typid));
	return true;
}

static void
match_by_name(Matcher *matcher, DfColumnMatch *match)
{
	const DfOutputColumn *column = match->column;
	const char *comment = df_column_comment(column);
	const char *plain = df_candidate_name(column->name, comment, 0);
	const char *suffixed = df_candidate_name(suffixed_name(column), comment, 0);
	ListCell *cell;

	foreach (cell, matcher->existing)
	{
		Existing *existing = lfirst(cell);

		if (existing->path == NULL && !existing->claimed &&
			(same(existing->name, plain) ?
				 suits(existing, column) :
				 column->is_mixed && same(existing->name, suffixed)))
		{
			claim(match, existing, DF_COLUMN_AS_IS);
			return;
		}
	}
}

static bool
is_taken(const Matcher *matcher, const char *name)
{
	ListCell *cell;

	foreach (cell, matcher->taken_names)
	{
		if (matcher->ignores_case ? pg_strcasecmp(lfirst(cell), name) == 0 :
									same(lfirst(cell), name))
			return true;
	}
	return SystemAttributeByName(name) != NULL;
}

static bool
needs_suffix(const Matcher *matcher, const DfOutputColumn *column)
{
	ListCell *cell;

	foreach (cell, matcher->existing)
	{
		const Existing *existing = lfirst(cell);

		if (existing->path != NULL ?
				same(existing->path, column->path) :
				!existing->claimed && same(existing->name, column->name))
			return true;
	}
	return column->is_mixed;
}

static void
choose_name(Matcher *matcher, DfColumnMatch *match)
{
	const DfOutputColumn *column = match->column;
	const char *comment = df_column_comment(column);
	const char *wanted =
		needs_suffix(matcher, column) ? suffixed_name(column) : column->name;
	int attempt = 0;
	char *name;

	do
		name = df_candidate_name(wanted, comment, attempt++);
	while (is_taken(matcher, name));
	matcher->taken_names = lappend(matcher->taken_names, name);
	df_check_table_width(matcher->table, list_length(matcher->taken_names));
	match->name = name;
	match->change = DF_COLUMN_ADD;
}

static int
compare_claims(const ListCell *left, const ListCell *right)
{
	return df_compare_claims(((DfColumnMatch *) lfirst(left))->column,
							 ((DfColumnMatch *) lfirst(right))->column);
}

DfColumnMatch *
df_match_columns(const DfOutputTable *table, bool is_emptied, bool ignores_case)
{
	static void (*const rounds[])(Matcher *, DfColumnMatch *) = {
		match_by_comment, match_unused, match_by_name, choose_name};
	DfColumnMatch *matches =
		palloc(list_length(table->columns) * sizeof(DfColumnMatch));
	Matcher matcher = {
		.table = table, .is_emptied = is_emptied, .ignores_case = ignores_case};
	List *claims = NIL;
	ListCell *cell;

	if (table->parent != NULL)
		matcher.taken_names = list_make2(DF_ID_COLUMN, DF_INDEX_COLUMN);
	if (OidIsValid(table->relid))
		read_existing(&matcher);

	foreach (cell, table->columns)
	{
		DfColumnMatch *match = &matches[foreach_current_index(cell)];
		DfOutputColumn *column = lfirst(cell);

		*match = (DfColumnMatch){column, .type = column->type};
		if (!is_needless(&matcher, column))
			claims = lappend(claims, match);
	}
	list_sort(claims, compare_claims);

	for (size_t round = 0; round < lengthof(rounds); round++)
	{
		foreach (cell, claims)
		{
			DfColumnMatch *match = lfirst(cell);

			CHECK_FOR_INTERRUPTS();
			if (match->name == NULL)
				rounds[round](&matcher, match);
		}
	}
	return matches;
}
