/*-------------------------------------------------------------------------
 *
 * arguments.c
 *	  Arguments that several SQL functions take.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "pg/compat.h"
#include "pg/functions/arguments.h"

ForeignServer *
df_usable_server(const char *name)
{
	ForeignServer *server = GetForeignServerByName(name, false);
	AclResult result = df_server_aclcheck(server->serverid, GetUserId());

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_SERVER, name);
	return server;
}

Relation
df_open_readable(Oid relid)
{
	Relation relation = try_relation_open(relid, AccessShareLock);
	AclResult result;

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	result = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT);
	if (result != ACLCHECK_OK)
		aclcheck_error(result, get_relkind_objtype(relation->rd_rel->relkind),
					   RelationGetRelationName(relation));
	return relation;
}

DfTable *
df_readable_table(Oid relid)
{
	Relation relation = df_open_readable(relid);
	DfTable *table = df_table_from_relation(relation);

	relation_close(relation, NoLock);
	return table;
}

static char *
option_text(const char *name, const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvString:
			return pnstrdup(value->val.string.val, value->val.string.len);
		case jbvBool:
			return value->val.boolean ? "true" : "false";
		case jbvNumeric:
			return DatumGetCString(DirectFunctionCall1(
				numeric_out, NumericGetDatum(value->val.numeric)));
		default:
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"%s\" must be a string, number or boolean",
						   name));
	}
}

List *
df_options_from_jsonb(Jsonb *options)
{
	JsonbIterator *iterator = JsonbIteratorInit(&options->root);
	JsonbValue value;
	List *list = NIL;

	if (JsonbIteratorNext(&iterator, &value, true) != WJB_BEGIN_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object"));

	while (JsonbIteratorNext(&iterator, &value, true) == WJB_KEY)
	{
		char *name = pnstrdup(value.val.string.val, value.val.string.len);

		(void) JsonbIteratorNext(&iterator, &value, true);
		list = lappend(
			list,
			makeDefElem(name, (Node *) makeString(option_text(name, &value)),
						-1));
	}
	return list;
}
