/* Chooses the birth that explains a run's NaNs or infinities. Pure. */
#pragma once

#include "daemon/commands/stat/births.h"

#include <vecmond/snapshot.h>

enum origin_basis {
	BASIS_NO_FINDING,
	BASIS_UNKNOWN,
	BASIS_INPUT, /* The NaNs were not born in this run. */
	BASIS_MARKED,
	BASIS_ORDER,
};

struct origin {
	enum origin_basis basis;
	const struct finding *finding; /* The one to explain. */
	struct outbreak outbreak;
	const struct birth *birth;
	const struct birth *by_way_of; /* Where its infinities became the NaNs that spread. */
};

enum spread_verdict { SPREAD_NO, SPREAD_YES, SPREAD_UNKNOWN };

struct origin origin_find(const struct births *births, const struct snapshot *snapshot);

/* Whether the birth's values were seen again in arithmetic. */
enum spread_verdict origin_has_spread(const struct births *births, const struct origin *origin,
				      const struct birth *birth);
