#include "daemon/profiles/function_site.h"

/* The lead at which a function's site first moves. It doubles with each move, so that the site of
 * a function with many loops comes to rest. */
#define VOTES_TO_MOVE 8U
#define DOUBLINGS_MAX 12

int site_rank(enum instruction_class class)
{
	if (class <= CLASS_FP_DIV)
		return 3;
	if (class < CLASS_VECTOR_MOVE)
		return 2;
	return class == CLASS_VECTOR_MOVE;
}

void function_site_move(struct timed_function *function, const struct spot *spot)
{
	if (function->site.offset)
		function->site.offset += spot->address - function->site_address;
	function->site_address = spot->address;
	function->site.instruction = spot->instruction;
	function->class = spot->class;
	function->width = spot->width;
	function->needs_name |= function->site.line != 0;
	function->site.line = 0;
}

bool function_site_vote(struct timed_function *function, const struct spot *spot)
{
	int advantage = site_rank(spot->class) - site_rank(function->class);

	if (advantage < 0)
		return false;
	if (advantage == 0 && function->has_bounds && spot->width == function->width &&
	    address_distance(spot->address, function->site_address) < LOOP_BYTES) {
		function->votes_to_move -= MIN(function->votes_to_move, spot->samples);
		return false;
	}
	function->votes_to_move += spot->samples;
	if (function->votes_to_move < VOTES_TO_MOVE << MIN(function->moves, DOUBLINGS_MAX))
		return false;
	function->votes_to_move = 0;
	function->moves++;
	/* If the bounds are missing because the resolver was late, asking again will bring them. */
	function->needs_name |= !function->has_bounds;
	return true;
}
