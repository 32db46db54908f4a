/*-------------------------------------------------------------------------
 *
 * plan.c
 *	  Make the paths and plans of Key Filter and Key Collector nodes.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/tlist.h"

#include "pg/join/nodes.h"

static const CustomScanMethods filter_methods = {"Key Filter",
												 df_create_key_state};
static const CustomScanMethods collector_methods = {"Key Collector",
													df_create_key_state};

void
df_register_join_nodes(void)
{
	RegisterCustomScanMethods(&filter_methods);
	RegisterCustomScanMethods(&collector_methods);
}

bool
df_match_key(const DfTable *table, const OpExpr *op, int side, DfOperands *key)
{
	if (!df_match_operands(table, op->opno, op->inputcollid, op->args, side,
						   key) ||
		key->formula != NULL)
		return false;

	/* One instant can be the midnight of two dates: see DF_FIT_UNKNOWN. */
	if (key->type == DF_TYPE_DATE && key->other_type == TIMESTAMPTZOID)
		return false;
	return key->comparison == DF_EQUAL &&
		   !contain_volatile_functions((Node *) key->other) &&
		   !contain_subplans((Node *) key->other);
}

static List *
make_private(DfKeyNodeKind kind, const DfKeySpec *spec)
{
	List *names = NIL;
	List *columns = NIL;
	List *typids = NIL;
	List *types = NIL;
	List *other_typids = NIL;
	ListCell *cell;

	foreach (cell, spec->keys)
	{
		const DfOperands *key = lfirst(cell);
		Form_pg_attribute attribute =
			TupleDescAttr(spec->table->tupdesc, key->column);

		names =
			lappend(names, makeString(pstrdup(NameStr(attribute->attname))));
		columns = lappend_int(columns, key->column);
		typids = lappend_oid(typids, attribute->atttypid);
		types = lappend_int(types, key->type);
		other_typids = lappend_oid(other_typids, key->other_type);
	}
	return list_concat(list_make2(makeInteger(kind), spec->link),
					   list_make5(names, columns, typids, types, other_typids));
}

static CustomScan *
make_node(DfKeyNodeKind kind, List *private, List *expressions, List *children)
{
	CustomScan *node = makeNode(CustomScan);

	node->methods =
		kind == DF_KEYS_COLLECTOR ? &collector_methods : &filter_methods;
	node->custom_private = private;
	node->custom_exprs = expressions;
	node->custom_plans = children;
	return node;
}

/* The path's custom_private is the plan's, and then its custom_exprs. */
static Plan *
plan_key_path(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
			  List *clauses, List *children)
{
	List *private = linitial(path->custom_private);
	DfKeyNodeKind kind = intVal(list_nth(private, DF_KEYS_KIND));
	Integer *link = list_nth(private, DF_KEYS_LINK);
	CustomScan *node =
		make_node(kind, private, lsecond(path->custom_private), children);

	if (link != NULL && link->ival < 0)
		link->ival = assign_special_exec_param(root);
	if (kind != DF_KEYS_BORROWED)
		node->custom_scan_tlist =
			copyObject(((Plan *) linitial(children))->targetlist);
	if (kind == DF_KEYS_COLLECTOR)
		node->scan.plan.targetlist = tlist;
	return &node->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "Keys",
											   .PlanCustomPath = plan_key_path};

Path *
df_create_key_path(DfKeyNodeKind kind, const DfKeySpec *spec, Path *next)
{
	CustomPath *node = palloc0(sizeof(CustomPath));
	Path *path = &node->path;
	List *others = NIL;
	ListCell *cell;

	*path = *spec->source;
	path->type = T_CustomPath;
	path->pathtype = T_CustomScan;
	path->parallel_aware = path->parallel_safe = false;
	path->pathkeys = NIL;
	path->total_cost += path->rows * cpu_operator_cost;
	node->methods = &path_methods;

	/* The source checks the relation's clauses: no Result must do so again. */
	path->parent = palloc(sizeof(RelOptInfo));
	*path->parent = *spec->source->parent;
	path->parent->baserestrictinfo = NIL;

	if (kind == DF_KEYS_BORROWED)
		path->total_cost = 0;
	else
	{
		node->custom_paths = list_make1(spec->source);
		foreach (cell, spec->keys)
			others = lappend(others, ((DfOperands *) lfirst(cell))->other);
	}
	if (next != NULL)
	{
		node->custom_paths = lappend(node->custom_paths, next);
		path->total_cost += next->total_cost;
	}
	if (kind != DF_KEYS_COLLECTOR)
	{
		path->startup_cost = path->total_cost;
		path->pathtarget = create_empty_pathtarget();
	}
	node->custom_private = list_make2(make_private(kind, spec), others);
	return path;
}

Path **
df_collector_input(Path *path)
{
	CustomPath *node = (CustomPath *) path;

	if (!IsA(path, CustomPath) || node->methods != &path_methods ||
		intVal(list_nth(linitial(node->custom_private), DF_KEYS_KIND)) !=
			DF_KEYS_COLLECTOR)
		return NULL;
	return (Path **) &linitial(node->custom_paths);
}

/* The sub-select of a pushable NOT IN, or NULL. */
static SubPlan *
match_not_in(const DfTable *table, Expr *clause, DfOperands *key)
{
	SubPlan *subplan;
	OpExpr *test;

	if (!is_notclause(clause) || !IsA(get_notclausearg(clause), SubPlan))
		return NULL;
	subplan = (SubPlan *) get_notclausearg(clause);
	if (subplan->subLinkType != ANY_SUBLINK || subplan->parParam != NIL ||
		list_length(subplan->paramIds) != 1 || !is_opclause(subplan->testexpr))
		return NULL;

	test = (OpExpr *) subplan->testexpr;
	return df_match_key(table, test, 0, key) &&
				   !contain_var_clause((Node *) key->other) ?
			   subplan :
			   NULL;
}

bool
df_is_pushable_not_in(const DfTable *table, Expr *clause)
{
	DfOperands key;

	return match_not_in(table, clause, &key) != NULL;
}

Plan *
df_plan_not_in(const DfTable *table, Expr *clause, Plan *filters)
{
	DfOperands key;
	SubPlan *subplan = copyObject(match_not_in(table, clause, &key));
	DfKeySpec spec = {.table = table, .keys = list_make1(&key)};

	/* The node runs the plan itself, and needs only this side of the test. */
	subplan->testexpr = (Node *) key.other;
	subplan->useHashTable = false;
	return (Plan *) make_node(
		DF_KEYS_NOT_IN, make_private(DF_KEYS_NOT_IN, &spec),
		list_make1(subplan), filters != NULL ? list_make1(filters) : NIL);
}
