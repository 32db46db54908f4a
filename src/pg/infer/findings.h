/*-------------------------------------------------------------------------
 *
 * findings.h
 *	  What inference has found in a location, on its way to becoming columns.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_INFER_FINDINGS_H
#define DF_PG_INFER_FINDINGS_H

#include "format/shape/shape.h"
#include "pg/infer/spread.h"

typedef struct DfColumnType
{
	Oid id; /* InvalidOid if only nulls were seen */
	int32 typmod;
} DfColumnType;

typedef enum DfFieldPlace
{
	DF_IN_RECORD,
	DF_WHOLE_RECORD, /* where records are not objects */
	DF_IN_FOLDER
} DfFieldPlace;

typedef struct DfFoundField
{
	DfString name; /* UTF-8, terminated */
	uint64 name_hash;
	DfFieldPlace place;
	DfColumnType type;
	bool decimal_comma;
	bool may_be_thousands; /* and so is text, though it spells numbers */
	const char *thousands_separator; /* or NULL */
	bool typed_by_folders;			 /* whose text its type must not change */

	/* A folder and a record's field of one name point to each other. */
	struct DfFoundField *rival;

	/* What was seen of it in CSV or JSON, under all spellings of its name. */
	DfShapeNode seen;
} DfFoundField;

typedef struct DfFindings
{
	const DfTable *table; /* from df_record_table() */
	DfStore *store;
	DfSpread spread;

	List *fields;
	List *options; /* of DefElem: what the table needs to read them */

	bool from_footers; /* of Parquet, which has types of its own */
	bool untyped;	   /* fields are CSV's */
	bool positional;   /* and have no header to name them */
	bool has_gaps;	   /* some object may lack some field */
	bool writable;
	int64 nrecords;
	bool read_all; /* of the chosen objects */
} DfFindings;

/* findings.c */

/* Connect as the current user, and choose objects to look at. */
extern DfFindings *df_findings_begin(const DfTable *table);

/* Those of these objects that are data, whatever their names suggest. */
extern List *df_without_manifests(const DfFindings *findings, List *objects);

/* The field of exactly this name, else if "loosely" one that matches it. */
extern DfFoundField *df_find_field(List *fields, DfString name, bool loosely);

/* Raises an error if there are then more than a table can have. */
extern DfFoundField *df_add_field(DfFindings *findings, DfString name,
								  DfFieldPlace place);
extern void df_add_option(DfFindings *findings, const char *name,
						  const char *value);

/* A shape for the table's records, down to their fields. */
extern DfShape *df_fields_shape(const DfTable *table);
extern void df_add_shape_fields(DfFindings *findings, const DfShape *shape);

/* The type for values of these kinds, with this decimal separator or none. */
extern DfInferredType df_field_type(DfKinds kinds, bool untyped,
									char separator);
extern DfColumnType df_column_type(DfInferredType type);

extern bool df_is_number_type(Oid type);

/* One that holds the values of both; for scalars of two sorts, "mixed". */
extern DfColumnType df_wider_type(DfColumnType a, DfColumnType b, Oid mixed);

/* sample.c */

/*
 * Whether all the chosen objects are Parquet, of which there is at least one.
 */
extern bool df_holds_parquet(const DfFindings *findings);

/* Find the format, dialect and fields of the chosen objects. */
extern void df_sample_objects(DfFindings *findings);

/* footers.c: add the fields of Parquet objects, asking for all at once. */
extern void df_add_parquet_fields(DfFindings *findings, List *objects);

/* folders.c: add what the paths of the objects seen give to columns. */
extern void df_add_folder_fields(DfFindings *findings);

/*
 * crawl.c: read all records, and widen the table's inferred columns as crawl()
 * would, but only in this copy of it.
 */
extern void df_widen_inferred_columns(DfTable *table);

/* columns.c */

typedef struct DfNewColumn
{
	const DfFoundField *field;
	const char *name; /* in the server's encoding */
	const char *path; /* or NULL */
	char *type_name;
	const char *inferred; /* the value of that option; or NULL */
} DfNewColumn;

/* A DfNewColumn for each field, named unlike those that the table has. */
extern List *df_name_columns(const DfFindings *findings, List *fields,
							 TupleDesc existing);

/* The value of the option "inferred" for a type that inference chooses. */
extern const char *df_inferred_option(Oid type);

/* Its name, type and options, in SQL. */
extern char *df_column_definition(const DfNewColumn *column);

/* Clauses of ALTER FOREIGN TABLE. */
extern char *df_add_column_clause(const DfNewColumn *column);
extern char *df_option_clause(const char *action, const char *name,
							  const char *value);
extern void df_alter_table(Oid relid, List *clauses);

#endif
