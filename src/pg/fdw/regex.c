/*-------------------------------------------------------------------------
 *
 * regex.c
 *	  Turn regular expressions into automata that the workers can run.
 *
 * PostgreSQL's matcher is not safe in threads.  But its compiler leaves an NFA
 * that settles whether there is a match, with the syntax, the collation and the
 * anchors all worked in.  That is made deterministic here, by the subset
 * construction.
 *
 * The NFA reads a color for the start of the text, then the characters' colors,
 * then one for the end.  It has matched as soon as it reaches the state "post".
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/bitmapset.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/regex.h"

/* Last, since it defines macros with common names. */
#include "regex/regguts.h"

/*
 * Arcs followed in one construction, which so takes some milliseconds at most.
 */
#define MAX_WORK 1000000

/* Where a locale has a say in colors, they are listed up to the emoji. */
#define LISTED_CHARACTERS 0x20000

typedef struct KnownSet
{
	Bitmapset *members; /* the hash key */
	int state;
} KnownSet;

typedef struct Construction
{
	const struct cnfa *nfa;
	int ncolors; /* the NFA's, and then one for unknown characters */
	HTAB *known;
	List *sets; /* of the NFA's states, for each state after the final ones */
	int work;
} Construction;

/* The state that stands for a set of the NFA's. */
static int
state_of(Construction *construction, Bitmapset *members)
{
	KnownSet *known;
	bool found;

	if (members == NULL)
		return DF_REJECTED * construction->ncolors;
	if (bms_is_member(construction->nfa->post, members))
		return DF_ACCEPTED * construction->ncolors;

	known =
		hash_search(construction->known, (void *) &members, HASH_ENTER, &found);
	if (!found)
	{
		known->state = (DF_NFINAL_STATES + list_length(construction->sets)) *
					   construction->ncolors;
		construction->sets = lappend(construction->sets, members);
	}
	return known->state;
}

/* The NFA's states after each color. */
static Bitmapset **
follow_arcs(Construction *construction, const Bitmapset *from)
{
	const struct cnfa *nfa = construction->nfa;
	Bitmapset **by_color =
		(Bitmapset **) palloc0(nfa->ncolors * sizeof(Bitmapset *));
	Bitmapset *by_any = NULL;

	for (int state = -1; (state = bms_next_member(from, state)) >= 0;)
	{
		for (const struct carc *arc = nfa->states[state]; arc->co != COLORLESS;
			 arc++, construction->work++)
		{
			Bitmapset **to = arc->co == RAINBOW ? &by_any : &by_color[arc->co];

			*to = bms_add_member(*to, arc->to);
		}
	}
	for (int i = 0; i < nfa->ncolors; i++)
	{
		if (i != nfa->bos[1] && i != nfa->eos[1])
			by_color[i] = bms_add_members(by_color[i], by_any);
	}
	construction->work += nfa->ncolors * (nfa->nstates / BITS_PER_BITMAPWORD);
	return by_color;
}

static void
fill_transitions(Construction *construction, const Bitmapset *from,
				 uint16 *next)
{
	const struct cnfa *nfa = construction->nfa;
	Bitmapset **by_color = follow_arcs(construction, from);

	if (!bms_is_member(nfa->post, by_color[nfa->eos[1]]))
		by_color[nfa->eos[1]] = NULL;
	for (int i = 0; i < nfa->ncolors; i++)
		next[i] = (uint16) state_of(construction, by_color[i]);
	next[nfa->ncolors] = DF_UNDECIDED * construction->ncolors;
}

/* Fill in all but the colors, with room for a state in each 16-bit number. */
static bool
make_deterministic(const struct cnfa *nfa, uint16 *next, DfAutomaton *automaton)
{
	int ncolors = nfa->ncolors + 1;
	Construction construction = {
		nfa, ncolors,
		.known = hash_create("regular expression's states", 64,
							 &(HASHCTL){.keysize = sizeof(Bitmapset *),
										.entrysize = sizeof(KnownSet),
										.hash = bitmap_hash,
										.match = bitmap_match,
										.hcxt = CurrentMemoryContext},
							 HASH_ELEM | HASH_FUNCTION | HASH_COMPARE |
								 HASH_CONTEXT)};
	int filled;
	ListCell *cell;

	for (filled = 0; filled < DF_NFINAL_STATES * ncolors; filled++)
		next[filled] = filled - filled % ncolors;
	automaton->ncolors = ncolors;
	automaton->start = state_of(
		&construction,
		follow_arcs(&construction, bms_make_singleton(nfa->pre))[nfa->bos[1]]);

	foreach (cell, construction.sets)
	{
		if (filled + ncolors > PG_UINT16_MAX || construction.work > MAX_WORK)
			return false;
		fill_transitions(&construction, lfirst(cell), next + filled);
		filled += ncolors;
	}
	automaton->next = next;
	return true;
}

static void
list_colors(struct guts *guts, DfAutomaton *automaton)
{
	struct colormap *map = &guts->cmap;
	bool high_are_alike = map->hiarrayrows == 1 && map->hiarraycols == 1;
	uint8 unknown = (uint8) guts->search.ncolors;
	uint8 *colors;

	automaton->ncharacters =
		high_are_alike ? MAX_SIMPLE_CHR + 1 : LISTED_CHARACTERS;
	automaton->other_color =
		high_are_alike ? (uint8) map->hicolormap[0] : unknown;
	automaton->colors = colors = palloc(automaton->ncharacters);
	colors[0] = (uint8) guts->search.eos[1];
	for (chr c = 1; c < automaton->ncharacters; c++)
		colors[c] = (uint8) GETCOLOR(map, c);

	memset(automaton->byte_colors, unknown, sizeof(automaton->byte_colors));
	memcpy(automaton->byte_colors, colors, HIGHBIT);
}

static void
free_compiled(void *compiled)
{
	pg_regfree(compiled);
}

/* NULL if the pattern is invalid, or its NFA does not settle a match. */
static struct guts *
compile(const DfRegex *regex, regex_t *compiled)
{
	int size = (int) VARSIZE_ANY_EXHDR(regex->pattern);
	pg_wchar *characters = palloc((size + 1) * sizeof(pg_wchar));
	int length =
		pg_mb2wchar_with_len(VARDATA_ANY(regex->pattern), characters, size);
	struct guts *guts;
	int status;

	status = pg_regcomp(compiled, characters, length,
						REG_ADVANCED | REG_NOSUB |
							(regex->ignores_case ? REG_ICASE : 0),
						regex->collation);

	/*
	 * A pattern that was planned with must not later pass for an invalid one.
	 */
	CHECK_FOR_INTERRUPTS();
	if (status == REG_ETOOBIG || status == REG_ESPACE)
	{
		char message[100];

		pg_regerror(status, compiled, message, sizeof(message));
		ereport(ERROR, errcode(ERRCODE_INVALID_REGULAR_EXPRESSION),
				errmsg("invalid regular expression: %s", message));
	}
	if (status != REG_OKAY)
		return NULL;
	df_on_reset(free_compiled, compiled);
	guts = (struct guts *) compiled->re_guts;
	return (guts->info & REG_UBACKREF) || (guts->search.flags & HASLACONS) ||
				   guts->search.ncolors > PG_UINT8_MAX ?
			   NULL :
			   guts;
}

/* Only if there is somewhere to keep it does this finish the automaton. */
static bool
construct(const DfRegex *regex, DfAutomaton *kept)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "regular expression", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	struct guts *guts = compile(regex, palloc(sizeof(regex_t)));
	uint16 *next = MemoryContextAlloc(kept != NULL ? old : scratch,
									  PG_UINT16_MAX * sizeof(uint16));
	bool ok = guts != NULL &&
			  make_deterministic(&guts->search, next,
								 kept != NULL ? kept : &(DfAutomaton){0});

	MemoryContextSwitchTo(old);
	if (ok && kept != NULL)
		list_colors(guts, kept);
	MemoryContextDelete(scratch);
	return ok;
}

bool
df_regex_has_automaton(const DfRegex *regex)
{
	return construct(regex, NULL);
}

const DfAutomaton *
df_regex_automaton(const DfRegex *regex)
{
	DfAutomaton *automaton = palloc(sizeof(DfAutomaton));

	if (!construct(regex, automaton))
		elog(ERROR, "planned regular expression cannot be pushed down");
	return automaton;
}
