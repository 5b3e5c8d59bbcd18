#include "daemon/rules/wording.h"

#include "daemon/rules/kinds.h"

#include <vecmond/text.h>

#include <string.h>

#define SLOWDOWN_WORTH_A_FIGURE 1.05 /* Less would be shown as 1.0 times slower. */
#define WORTHLESS_LANES 0.75

static bool by_rule(const struct finding *finding, enum rule rule)
{
	return evidence_rule(&finding->evidence) == rule;
}

static bool by_nature(const struct finding *finding, enum nature nature)
{
	return strcmp(finding->evidence.nature, nature_names[nature]) == 0;
}

static void word_special_values(struct finding *finding, const char *values)
{
	static const char *const looks[NATURE_COUNT] = {
		[NATURE_MISSING] = " that look like missing values",
		[NATURE_DISCARDED] = " that arithmetic keeps making anew",
		[NATURE_COMPUTED] = " that come from an invalid operation",
		[NATURE_MASK] = " that look like masks or distances",
		[NATURE_OVERFLOW] = " that look like an overflow",
	};
	const struct evidence *evidence = &finding->evidence;
	const char *verb = by_rule(finding, RULE_PRESENT) ? "computes with some"
			   : by_rule(finding, RULE_ONSET) ? "has started to compute"
							  : "is computing";
	int nature = TEXT_LOOKUP(nature_names, evidence->nature);

	TEXT_FORMAT(finding->summary, "%s %s%s: they fill %.3g%% of the %s lanes that were checked",
		    verb, values, nature > NATURE_UNKNOWN ? looks[nature] : "",
		    100 * evidence->lane_share, element_names[evidence->element]);
}

static void word_slowdown(struct finding *finding, const char *activity)
{
	const struct evidence *evidence = &finding->evidence;
	char cost[64] = "";

	if (evidence->slowdown >= SLOWDOWN_WORTH_A_FIGURE)
		TEXT_FORMAT(cost, ", which makes it about %.1f times slower", evidence->slowdown);
	else if (evidence->slowdown > 0)
		TEXT_COPY(cost, ", which costs little on this CPU");
	TEXT_FORMAT(finding->summary, "spends %.0f%% of its time %s%s", 100 * evidence->time_share,
		    activity, cost);
}

static const char *nan_advice(const struct finding *finding)
{
	bool computed = by_nature(finding, NATURE_COMPUTED);

	if (by_rule(finding, RULE_SATURATED) && computed &&
	    finding->evidence.lane_share > WORTHLESS_LANES)
		return "Its results are probably worthless. Check the inputs and the step size or "
		       "learning rate, and restart from a checkpoint well before the finding: "
		       "a fault is seen only some seconds after it begins.";
	if (by_rule(finding, RULE_SATURATED) && !computed)
		return "Most of its arithmetic has stopped giving numbers. Unless all of its data "
		       "is missing, a NaN has spread through its state: check the inputs for "
		       "missing values, and restart from a checkpoint well before the finding.";
	if (!by_rule(finding, RULE_PRESENT))
		return "Part of its results is NaN, unless it discards them later. Look for 0/0, "
		       "Inf - Inf, the root of a negative number, or a row that is masked in full.";
	if (by_nature(finding, NATURE_MISSING))
		return "Nothing, if its data has missing values. Otherwise check the inputs.";
	if (computed || by_nature(finding, NATURE_DISCARDED))
		return "Nothing, if it discards them or lets them stand for missing data. "
		       "Otherwise look for 0/0 or the root of a negative number.";
	return "Nothing, if NaN stands for missing data here. Otherwise check the inputs.";
}

static void advise_with_rerun(struct finding *finding, const char *advice)
{
	TEXT_FORMAT(finding->advice,
		    "%s To find where they begin, run: vecmond stat --origin -- COMMAND", advice);
}

void word_nan(struct finding *finding)
{
	word_special_values(finding, "NaNs");
	advise_with_rerun(finding, nan_advice(finding));
}

void word_inf(struct finding *finding)
{
	word_special_values(finding, "infinities");
	advise_with_rerun(
		finding, by_rule(finding, RULE_PRESENT)
				 ? "Nothing, if Inf is a mask or a distance here. Otherwise "
				   "look for an overflow."
				 : "Look for an overflow or a division by zero: check the "
				   "inputs, their scaling and the step size. NaNs usually follow.");
}

void word_denormal(struct finding *finding)
{
	word_slowdown(finding, "multiplying or dividing subnormal numbers");
	TEXT_COPY(finding->advice,
		  "Turn on flush-to-zero in that thread (FTZ and DAZ in MXCSR, FZ in FPCR), or "
		  "clamp tiny values to zero before they are multiplied.");
}

void word_dirty_upper(struct finding *finding)
{
	word_slowdown(finding, "in SSE code while upper register halves are in use");
	TEXT_COPY(finding->advice,
		  "The site is the victim, not the cause. Add vzeroupper to the AVX code that ran "
		  "before it (see the suspects), or build the SSE code with -mavx.");
}

void word_mode(struct finding *finding)
{
	const struct evidence *evidence = &finding->evidence;
	bool by_library = by_rule(finding, RULE_LIBRARY);

	if (by_rule(finding, RULE_SET)) {
		TEXT_FORMAT(finding->summary, "runs in floating-point mode %s", evidence->after);
		return TEXT_COPY(finding->advice,
				 "Nothing, if the program means to run in this mode.");
	}
	TEXT_FORMAT(finding->summary, "went from floating-point mode %s to %s%s", evidence->before,
		    evidence->after, by_library ? " by loading a fast-math library" : "");
	TEXT_COPY(finding->advice,
		  by_library ? "Relink that library without -ffast-math, -Ofast or "
			       "-funsafe-math-optimizations. Its start-up code changes the results "
			       "of all other code in the thread that loads it."
			     : "Find what the thread loaded or called at that time. Code that "
			       "changes the mode should restore it. If the change is meant, "
			       "silence this finding.");
}

void word_fallback(struct finding *finding)
{
	TEXT_FORMAT(finding->summary, "spends %s; %s spent %s", finding->evidence.after,
		    by_rule(finding, RULE_LOST) ? "an earlier run" : "a run with other arguments",
		    finding->evidence.before);
	TEXT_COPY(finding->advice, "Compare with the last good start: the CPU's flags, dispatch "
				   "variables such as OPENBLAS_CORETYPE and OPENSSL_ia32cap, the "
				   "libraries in use and the build options.");
}

void word_avx512(struct finding *finding)
{
	bool forbidden = by_rule(finding, RULE_FORBIDDEN);

	TEXT_FORMAT(finding->summary, "uses 512-bit instructions%s",
		    forbidden ? ", which the settings forbid" : "");
	TEXT_COPY(finding->advice,
		  forbidden ? "Build with -mprefer-vector-width=256, or limit the library's "
			      "dispatch to AVX2."
			    : "Nothing, unless this host should avoid AVX-512: older Xeons lower "
			      "their clock for it. Set forbid_avx512 to make this a warning.");
}

void word_finding(const struct string_table *strings, struct finding *finding)
{
	const struct kind *kind = kind_of(finding);
	char caller[160];

	kind->word(finding);
	if (finding->processes > 1)
		TEXT_FORMAT(finding->summary, "%s (in %u processes)", finding->summary,
			    finding->processes);
	if (!frame_is_known(&finding->stack.caller))
		return;
	frame_describe(strings, &finding->stack.caller, BASE_NAMES, caller, sizeof(caller));
	TEXT_FORMAT(finding->summary, "in %s %s%s", caller, finding->summary,
		    kind->has_lanes
			    ? ". That is where they are used, not necessarily where they began"
			    : "");
}
