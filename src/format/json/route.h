/*-------------------------------------------------------------------------
 *
 * route.h
 *	  Follow the option "json_path" from the top of an object to its records.
 *
 * A chunk may start anywhere outside a record, so the splitter and the decoders
 * follow the path by the same rules, and a DfJsonPlace passes from one to the
 * other.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_ROUTE_H
#define DF_FORMAT_JSON_ROUTE_H

#include "format/json/escape.h"
#include "format/json/tape.h"
#include "format/path.h"

typedef struct DfJsonRoute
{
	int nsteps;
	const DfPathStep *steps;
	const DfPathStep
		*fields;	 /* a final list of names, which is not in "steps" */
	bool is_default; /* "$[*]" for an array, and "$" for anything else */
} DfJsonRoute;

/* A point outside all records.  Zeroed, the top level. */
typedef struct DfJsonPlace
{
	DfJsonNesting nesting;
	int matched; /* how many of the open containers the route leads through */
	uint32_t index; /* of the current element, in the innermost of those */
} DfJsonPlace;

/* Beyond any index that a path can have. */
#define DF_JSON_PAST_INDEXES UINT32_MAX

static inline DfJsonRoute
df_json_route(const DfPath *path)
{
	static const DfPathStep each = {.kind = DF_STEP_EACH};
	const DfPathStep *last;

	if (path == NULL)
		return (DfJsonRoute){1, &each, NULL, true};
	last = path->nsteps > 0 ? &path->steps[path->nsteps - 1] : NULL;
	if (last != NULL && last->kind == DF_STEP_FIELDS)
		return (DfJsonRoute){path->nsteps - 1, path->steps, last, false};
	return (DfJsonRoute){path->nsteps, path->steps, NULL, false};
}

/* Whether a record keeps the field of this escaped name. */
static inline bool
df_json_keeps_field(const DfJsonRoute *route, DfString name)
{
	if (route->fields == NULL)
		return true;
	for (int i = 0; i < route->fields->nnames; i++)
	{
		if (df_json_string_equal(name, route->fields->names[i]))
			return true;
	}
	return false;
}

static inline bool
df_json_in_object(const DfJsonPlace *place)
{
	int depth = place->nesting.depth;

	return depth > 0 && (place->nesting.objects >> (depth - 1) & 1);
}

/*
 * Whether the route leads to or through the value that comes next.  In an
 * object, it has this escaped name.
 */
static inline bool
df_json_on_route(const DfJsonRoute *route, const DfJsonPlace *place,
				 DfString name)
{
	const DfPathStep *step;

	if (place->nesting.depth == 0)
		return true;
	if (place->matched < place->nesting.depth)
		return false;

	step = &route->steps[place->matched - 1];
	if (step->kind == DF_STEP_EACH)
		return true;
	if (df_json_in_object(place))
		return step->kind == DF_STEP_FIELD &&
			   df_json_string_equal(name, step->names[0]);
	return step->kind == DF_STEP_INDEX &&
		   place->index == (uint32_t) step->index;
}

/* Whether the next value, which is on the route, is where it ends. */
static inline bool
df_json_at_record(const DfJsonRoute *route, const DfJsonPlace *place, char kind)
{
	return place->nesting.depth == route->nsteps ||
		   (route->is_default && kind != '[');
}

/*
 * Whether a chunk may end within the next value, which is no record.  A large
 * neighbour of the records is likely to have their shape, so it is followed a
 * little deeper than they lie.
 */
static inline bool
df_json_may_enter(const DfJsonRoute *route, const DfJsonPlace *place)
{
	return place->nesting.depth <= route->nsteps + 1;
}

static inline void
df_json_enter(DfJsonPlace *place, char kind, bool on_route)
{
	place->nesting.objects |= (uint32_t) (kind == '{') << place->nesting.depth;
	place->nesting.depth++;
	if (on_route)
	{
		place->matched++;
		place->index = 0;
	}
}

static inline void
df_json_pass_comma(DfJsonPlace *place)
{
	if (place->matched == place->nesting.depth &&
		place->index != DF_JSON_PAST_INDEXES)
		place->index++;
}

static inline void
df_json_leave(DfJsonPlace *place)
{
	/* If an index led here, it will not come again. */
	if (place->matched == place->nesting.depth)
	{
		place->matched--;
		place->index = DF_JSON_PAST_INDEXES;
	}
	place->nesting.depth--;
	place->nesting.objects &= ~(UINT32_C(1) << place->nesting.depth);
}

#endif
