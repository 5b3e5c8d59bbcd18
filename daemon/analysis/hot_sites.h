/* Where one process spends its vector time, in fixed space. Nearby instructions, such as those of
 * one loop, count as one site, and so do all those of a function once they have been named. */
#pragma once

#include "daemon/rules/raw_site.h"

struct answer;
struct hot_site_record;
struct hot_sites;
struct observation;
struct question;
struct site_names;

#define HOT_SITES_REPORTED 5

/* Adds what the resolver found. */
void site_take_names(struct site *site, const struct site_names *names,
		     struct string_table *strings);

struct hot_sites *hot_sites_new(void); /* NULL without memory. Release with free(). */

/* For a sample in the vector unit. */
void hot_sites_add(struct hot_sites *sites, const struct capture *capture,
		   const struct observation *observation);

/* Whether a site with a good part of the time has yet to be named. */
bool hot_sites_lack_a_name(const struct hot_sites *sites);

/* Puts the hottest sites that still lack their names into the question. */
void hot_sites_ask(const struct hot_sites *sites, struct question *question);

void hot_sites_learn(struct hot_sites *sites, const struct answer *answer,
		     struct string_table *strings);

/* Writes up to HOT_SITES_REPORTED records, the hottest first, and returns their number. */
unsigned hot_sites_report(const struct hot_sites *sites, uint64_t total_ns,
			  struct string_table *strings, struct hot_site_record *records);

/* NULL if there is none. */
const struct raw_site *hot_sites_hottest(const struct hot_sites *sites);

/* The code that this thread was last seen in while it wrote wide registers, the latest first.
 * NULL past the end. */
const struct raw_site *hot_sites_last_wide(const struct hot_sites *sites, uint32_t tid,
					   unsigned index);

void hot_sites_move_strings(struct hot_sites *sites, const struct string_table *from,
			    struct string_table *to);
