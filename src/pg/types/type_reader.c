/*-------------------------------------------------------------------------
 *
 * type_reader.c
 *	  Build and run the reader of a type, and check domains.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/types/type_reader.h"
#include "pg/types/types.h"

static bool
is_user_function(Oid function, void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_user_function(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, CoerceToDomain) ||
			check_functions_in_node(node, is_user_function, context) ||
			expression_tree_walker(node, calls_user_function, context));
}

static void
init_domain(DfTypeReader *reader, Oid domain)
{
	ListCell *cell;

	reader->domain = domain;
	reader->econtext = CreateStandaloneExprContext();
	reader->input_suffices = false;
	InitDomainConstraintRef(domain, &reader->constraints, CurrentMemoryContext,
							true);
	foreach (cell, reader->constraints.constraints)
	{
		Node *check =
			(Node *) lfirst_node(DomainConstraintState, cell)->check_expr;

		if (contain_mutable_functions(check) ||
			calls_user_function(check, NULL))
			reader->runs_user_code = true;
	}
}

DfTypeReader *
df_type_reader_create(Oid typid, int32 typmod, const DfType *spelling)
{
	DfTypeReader *reader = palloc0(sizeof(DfTypeReader));
	Oid input;

	check_stack_depth();
	reader->typmod = typmod;
	reader->typid = getBaseTypeAndTypmod(typid, &reader->typmod);
	reader->core = df_core_type(reader->typid, reader->typmod);
	df_set_time_patterns(&reader->core, spelling->date_pattern,
						 spelling->timestamp_pattern);
	reader->core.zone = spelling->zone;
	reader->core.decimal_separator = spelling->decimal_separator;

	getTypeInputInfo(reader->typid, &input, &reader->ioparam);
	fmgr_info(input, &reader->input);
	reader->runs_user_code = is_user_function(input, NULL);

	if (!df_init_container_reader(reader))
		df_init_scalar_reader(reader);
	if (reader->typid != typid)
		init_domain(reader, typid);
	return reader;
}

/* domain_check() would raise an error, which costs far more than this. */
static bool
check_domain(DfTypeReader *reader, Datum datum, bool isnull,
			 DfInputFailure *failure)
{
	ListCell *cell;

	ReScanExprContext(reader->econtext);
	reader->econtext->domainValue_datum = datum;
	reader->econtext->domainValue_isNull = isnull;
	foreach (cell, reader->constraints.constraints)
	{
		DomainConstraintState *constraint = lfirst(cell);

		if (constraint->constrainttype == DOM_CONSTRAINT_NOTNULL)
		{
			if (isnull)
				return df_refuse(failure, ERRCODE_NOT_NULL_VIOLATION,
								 "domain %s does not allow null values",
								 format_type_be(reader->domain));
		}
		else if (!ExecCheck(constraint->check_exprstate, reader->econtext))
			return df_refuse(
				failure, ERRCODE_CHECK_VIOLATION,
				"value for domain %s violates check constraint \"%s\"",
				format_type_be(reader->domain), constraint->name);
	}
	return true;
}

bool
df_read_piece(DfTypeReader *reader, DfPiece piece, Datum *datum, bool *isnull,
			  DfInputFailure *failure)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	/* A JSON string stands for its text, except in a type that holds JSON. */
	if (piece.kind == DF_PIECE_STRING && reader->core.id != DF_TYPE_JSON)
	{
		piece.kind = DF_PIECE_FIELD;
		if (!df_unquote_json(piece.text, &piece.text))
			return df_refuse(failure, ERRCODE_UNTRANSLATABLE_CHARACTER,
							 "unsupported Unicode escape sequence");
	}

	*datum = 0;
	*isnull = piece.kind == DF_PIECE_NULL;
	return (*isnull || reader->read(reader, piece, datum, failure)) &&
		   (!OidIsValid(reader->domain) ||
			check_domain(reader, *datum, *isnull, failure));
}

char *
df_piece_cstring(DfPiece piece)
{
	return (char *) df_padded_scalar(piece.text, DF_RAW).value.text;
}
