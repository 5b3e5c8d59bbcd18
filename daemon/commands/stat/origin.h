/* Chooses the birth that explains a run's NaNs or infinities, or its failure. Pure.
 *
 * There are three kinds of run to explain, and the first that fits is taken:
 * - A process died of a floating-point trap that it had enabled. The origin is what trapped.
 * - Samples show NaNs or infinities that spread. The origin is the birth whose mark they carry, or
 *   else the one that first occurred just before they rose.
 * - The command failed before samples could show that. The last new birth is the likely origin. */
#pragma once

#include "daemon/commands/stat/births.h"

#include <vecmond/snapshot.h>

enum origin_basis {
	BASIS_NO_FINDING,
	BASIS_UNKNOWN,
	BASIS_INPUT, /* The NaNs were not born in this run. */
	BASIS_MARKED,
	BASIS_ORDER,
	BASIS_TRAP,
	BASIS_FAILURE,
};

struct origin {
	enum origin_basis basis;
	const struct finding *finding; /* The one to explain, if there is one. */
	struct outbreak outbreak;
	const struct birth *birth;
	const struct birth *by_way_of; /* Where infinities first became NaNs after it. */
};

enum spread_verdict { SPREAD_NO, SPREAD_YES, SPREAD_UNKNOWN };

struct origin origin_find(const struct births *births, const struct snapshot *snapshot);

/* Whether the birth's values were seen again in arithmetic. To say no takes enough later samples.
 */
enum spread_verdict origin_has_spread(const struct births *births, const struct origin *origin,
				      const struct birth *birth);
