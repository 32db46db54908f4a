/*-------------------------------------------------------------------------
 *
 * formulas.c
 *	  Translate SQL expressions into the core's formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"

#include "pg/compat.h"
#include "pg/fdw/conditions.h"
#include "pg/fdw/formulas.h"
#include "pg/fdw/translation.h"
#include "pg/types/types.h"

/* Each operation costs every thread a vector, and a frame of its stack. */
#define MAX_FORMULA_NODES 64

/* A DF_OP_CASE, with what its condition is built from. */
typedef struct Case
{
	DfFormula formula;
	const DfTable *table;
	Expr *when;
} Case;

static DfType
type_of(const Node *expression)
{
	DfType text = df_core_type(TEXTOID, -1);
	Oid typid = exprType(expression);

	/* Without a length, the spaces at the end would be part of the value. */
	if (typid == BPCHAROID && exprTypmod(expression) >= VARHDRSZ)
	{
		text.text_form = DF_TEXT_CHAR;
		text.precision = exprTypmod(expression) - VARHDRSZ;
	}
	else if (typid == UUIDOID)
		text.text_form = DF_TEXT_UUID;
	return text.text_form != DF_TEXT_PLAIN ? text : df_core_type(typid, -1);
}

DfFormula *
df_new_formula(DfOperation operation, const void *expression)
{
	DfFormula *formula = palloc0(sizeof(DfFormula));

	formula->operation = operation;
	formula->type = type_of(expression);
	return formula;
}

static DfFormula *
translate_column(const DfTable *table, const Var *var)
{
	int column = var->varattno - 1;
	DfFormula *formula = df_new_formula(DF_OP_COLUMN, var);
	DfFormula *reading;

	if (column < 0 || table->metadata[column] == DF_METADATA_ROW_NUMBER)
		return NULL;
	formula->column = column;
	if (formula->type.text_form == DF_TEXT_PLAIN)
	{
		formula->type = table->spec.columns[column].type;
		return formula->type.id <= DF_TYPE_TEXT ? formula : NULL;
	}

	reading = df_new_formula(formula->type.text_form == DF_TEXT_CHAR ?
								 DF_OP_READ_CHAR :
								 DF_OP_READ_UUID,
							 var);
	reading->left = formula;
	return reading;
}

static DfFormula *
translate_constant(const Const *constant)
{
	DfFormula *formula = df_new_formula(DF_OP_CONSTANT, constant);

	if (constant->constisnull)
	{
		formula->constant.state = DF_NULL;
		return formula;
	}
	if (formula->type.text_form != DF_TEXT_PLAIN)
		return NULL;
	formula->constant = df_scalar_from_datum(
		constant->constvalue, constant->consttype, formula->type.id);
	if (formula->constant.state != DF_VALUE)
		return NULL;
	df_set_scale(formula, (int) formula->constant.size);
	return formula;
}

static bool
is_null(const DfFormula *formula)
{
	return formula->operation == DF_OP_CONSTANT &&
		   formula->constant.state == DF_NULL;
}

/* NULL if either operand is. */
static DfFormula *
complete_choice(DfFormula *formula, const DfFormula *left,
				const DfFormula *right)
{
	if (left == NULL || right == NULL)
		return NULL;
	formula->left = left;
	formula->right = right;
	if (is_null(left))
		left = right;
	if (df_fixed_scale(left) >= 0 &&
		(is_null(right) || df_fixed_scale(left) == df_fixed_scale(right)))
		df_set_scale(formula, df_fixed_scale(left));
	return formula;
}

/*
 * A CASE within a condition would be translated over and over.  The planner
 * does not notice a scan's keys and aggregates using the executor's parameters.
 */
static bool
is_barred_from_conditions(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, CaseExpr) || IsA(node, NullIfExpr) || IsA(node, SubPlan) ||
		   IsA(node, AlternativeSubPlan) ||
		   (IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN) ||
		   expression_tree_walker(node, is_barred_from_conditions, context);
}

/* Make the x of "CASE x WHEN ..." part of a condition. */
static Node *
insert_subject(Node *node, void *subject)
{
	if (node == NULL || IsA(node, ArrayCoerceExpr) || IsA(node, CaseExpr))
		return node;
	if (IsA(node, CaseTestExpr))
		return subject;
	return expression_tree_mutator(node, insert_subject, subject);
}

/* The part of a CASE from one of its WHENs on. */
static DfFormula *
translate_case(DfTranslation *translation, const CaseExpr *expression,
			   int first)
{
	const CaseWhen *branch;
	Case *result;

	if (first == list_length(expression->args))
		return df_translate_node(translation, expression->defresult);

	branch = list_nth(expression->args, first);
	result = palloc(sizeof(Case));
	*result = (Case){*df_new_formula(DF_OP_CASE, expression),
					 translation->table, branch->expr};
	if (expression->arg != NULL)
		result->when =
			(Expr *) insert_subject((Node *) branch->expr, expression->arg);
	if (++translation->nnodes > MAX_FORMULA_NODES ||
		is_barred_from_conditions((Node *) result->when, NULL) ||
		contain_volatile_functions((Node *) result->when) ||
		!df_clause_is_pushable(translation->table, result->when))
		return NULL;
	return complete_choice(&result->formula,
						   df_translate_node(translation, branch->result),
						   translate_case(translation, expression, first + 1));
}

static DfFormula *
translate_coalesce(DfTranslation *translation, const CoalesceExpr *expression,
				   int first)
{
	DfFormula *operand =
		df_translate_node(translation, list_nth(expression->args, first));

	if (operand == NULL || first == list_length(expression->args) - 1)
		return operand;
	return complete_choice(
		df_new_formula(DF_OP_COALESCE, expression), operand,
		translate_coalesce(translation, expression, first + 1));
}

/* GREATEST or LEAST of the first so many arguments. */
static DfFormula *
translate_extreme(DfTranslation *translation, const MinMaxExpr *expression,
				  int count)
{
	DfFormula *operand =
		df_translate_node(translation, list_nth(expression->args, count - 1));
	DfFormula *formula = df_new_formula(DF_OP_EXTREME, expression);

	if (operand == NULL || (formula->type.id == DF_TYPE_TEXT &&
							(formula->type.text_form != DF_TEXT_PLAIN ||
							 !df_collation_is_c(expression->inputcollid))))
		return NULL;
	if (count == 1)
		return operand;
	formula->comparison = expression->op == IS_GREATEST ? DF_GREATER : DF_LESS;
	return complete_choice(
		formula, translate_extreme(translation, expression, count - 1),
		operand);
}

static DfFormula *
translate_nullif(DfTranslation *translation, const NullIfExpr *expression)
{
	Expr *first = linitial(expression->args);
	CaseWhen when = {.xpr.type = T_CaseWhen,
					 .expr = make_opclause(expression->opno, BOOLOID, false,
										   first, lsecond(expression->args),
										   InvalidOid, expression->inputcollid),
					 .result = (Expr *) makeNullConst(
						 exprType((Node *) first), exprTypmod((Node *) first),
						 expression->opcollid)};
	CaseExpr choice = {.xpr.type = T_CaseExpr,
					   .casetype = expression->opresulttype,
					   .args = list_make1(&when),
					   .defresult = first};

	return translate_case(translation, &choice, 0);
}

/* A COLLATE, or a cast between text and varchar. */
static DfFormula *
translate_relabel(DfTranslation *translation, const RelabelType *relabel)
{
	DfType from = type_of((Node *) relabel->arg);
	DfType to = type_of((Node *) relabel);

	if (from.id != to.id || from.text_form != to.text_form ||
		from.precision != to.precision)
		return NULL;
	return df_translate_node(translation, relabel->arg);
}

DfFormula *
df_translate_node(DfTranslation *translation, Expr *expression)
{
	if (++translation->nnodes > MAX_FORMULA_NODES ||
		type_of((Node *) expression).id > DF_TYPE_TEXT)
		return NULL;

	switch (nodeTag(expression))
	{
		case T_Var:
			return translate_column(translation->table, (Var *) expression);
		case T_RelabelType:
			return translate_relabel(translation, (RelabelType *) expression);
		case T_CaseExpr:
			return translate_case(translation, (CaseExpr *) expression, 0);
		case T_CoalesceExpr:
			return translate_coalesce(translation, (CoalesceExpr *) expression,
									  0);
		case T_MinMaxExpr:
			return translate_extreme(
				translation, (MinMaxExpr *) expression,
				list_length(((MinMaxExpr *) expression)->args));
		case T_CoerceViaIO:
			return df_translate_text_cast(translation,
										  (CoerceViaIO *) expression);
		case T_NullIfExpr:
			return translate_nullif(translation, (NullIfExpr *) expression);
		case T_Const:
			return translate_constant((Const *) expression);
		case T_OpExpr:
			return df_translate_operator(translation, (OpExpr *) expression);
		case T_FuncExpr:
			return df_translate_call(translation, (FuncExpr *) expression);
		default:
			return NULL;
	}
}

const DfFormula *
df_make_formula(const DfTable *table, Expr *expression)
{
	return df_translate_node(&(DfTranslation){table, 0}, expression);
}

const DfFormula *
df_make_planned_formula(const DfTable *table, Expr *expression)
{
	const DfFormula *formula = df_make_formula(table, expression);

	if (formula == NULL)
		elog(ERROR, "planned expression cannot be pushed down");
	return formula;
}

const DfFormula *
df_make_column_formula(const DfTable *table, int column)
{
	return df_make_formula(table, df_column_var(table, 1, column));
}

const DfFormula *
df_make_duration_formula(const DfTable *table, Expr *expression)
{
	return df_translate_difference(&(DfTranslation){table, 0}, expression);
}

const DfFormula *
df_make_addend_formula(const DfTable *table, Expr *expression)
{
	const DfFormula *quotient = df_translate_quotient(
		&(DfTranslation){table, 0}, expression, DF_OP_WIDE_QUOTIENT);

	return quotient != NULL ? quotient : df_make_formula(table, expression);
}

/* Whether a condition is an AND or an OR, as asked, of nothing. */
static bool
is_empty(const DfCondition *condition, DfConditionKind kind)
{
	return condition != NULL && condition->kind == kind &&
		   condition->nchildren == 0;
}

void
df_bind_formula(const DfFormula *formula, ExprContext *econtext)
{
	Case *choice = (Case *) formula;

	if (formula == NULL)
		return;
	if (formula->operation == DF_OP_MATCH)
		df_bind_match(formula);
	if (formula->operation == DF_OP_CASE)
		choice->formula.when = df_build_condition(
			df_prepare_condition(choice->table, list_make1(choice->when), NULL),
			econtext);

	/* After "WHEN $1 = 0", a branch that no row takes may be unsafe. */
	if (!is_empty(formula->when, DF_COND_OR))
		df_bind_formula(formula->left, econtext);
	if (!is_empty(formula->when, DF_COND_AND))
		df_bind_formula(formula->right, econtext);
}

const DfFormula *
df_make_bound_formula(const DfTable *table, Expr *expression,
					  ExprContext *econtext)
{
	const DfFormula *formula = df_make_planned_formula(table, expression);

	df_bind_formula(formula, econtext);
	return formula;
}

NullableDatum
df_formula_datum(const DfType *type, DfScalar scalar)
{
	char *text;

	if (type->text_form == DF_TEXT_PLAIN || scalar.state == DF_NULL)
		return df_make_nullable_datum(type->id, scalar);

	text = pnstrdup(scalar.value.text, scalar.size);
	return (NullableDatum){
		.value =
			type->text_form == DF_TEXT_UUID ?
				DirectFunctionCall1(uuid_in, CStringGetDatum(text)) :
				DirectFunctionCall3(bpcharin, CStringGetDatum(text),
									ObjectIdGetDatum(InvalidOid),
									Int32GetDatum(type->precision + VARHDRSZ))};
}
