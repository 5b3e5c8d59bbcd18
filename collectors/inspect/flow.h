/* Works out from the code alone which instruction ran just before the instruction pointer. */
#pragma once

#include "collectors/inspect/instruction.h"

enum arrival {
	ARRIVAL_UNKNOWN,  /* Too little of the code before it could be read or decoded. */
	ARRIVAL_BRANCH,	  /* By a jump, call or return, or most likely so: it heads a loop. */
	ARRIVAL_EITHER,	  /* From the instruction before it, or by a branch that skips that one. */
	ARRIVAL_STRAIGHT, /* From the instruction before it, as far as the captured code shows. */
};

/* For the last two, *ret_at is where the instruction before the pointer starts. */
enum arrival flow_look_back(const struct decoder *decoder, const struct capture *capture,
			    int *ret_at);

/* Refines either of the last two by the branches that follow the pointer. */
enum arrival flow_look_ahead(const struct decoder *decoder, const struct capture *capture,
			     enum arrival arrival);
