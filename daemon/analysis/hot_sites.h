/* Where one process spends its vector time, in fixed space. Nearby instructions, such as those of
 * one loop, count as one site. */
#pragma once

#include "daemon/rules/raw_site.h"

struct answer;
struct hot_site_record;
struct hot_sites;
struct observation;
struct question;

#define HOT_SITES_REPORTED 5

struct hot_sites *hot_sites_new(void); /* NULL without memory. */

/* For a sample in the vector unit. */
void hot_sites_add(struct hot_sites *sites, const struct capture *capture,
		   const struct observation *observation);

/* Puts the hottest sites that still lack their names into the question. */
void hot_sites_ask(const struct hot_sites *sites, struct question *question);

void hot_sites_learn(struct hot_sites *sites, const struct answer *answer);

/* Writes up to HOT_SITES_REPORTED records, the hottest first, and returns their number. */
unsigned hot_sites_report(const struct hot_sites *sites, uint64_t total_ns,
			  struct hot_site_record *records);

/* NULL if there is none. */
const struct raw_site *hot_sites_hottest(const struct hot_sites *sites);

/* The code that this thread was last seen in while it wrote wide registers, the latest first.
 * NULL past the end. */
const struct raw_site *hot_sites_last_wide(const struct hot_sites *sites, uint32_t tid,
					   unsigned index);

void hot_sites_free(struct hot_sites *sites); /* Accepts NULL. */
