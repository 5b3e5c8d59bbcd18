/* The interactive side of `vecmond top`: screen.c takes the keys, draw.c paints. */
#pragma once

#include "daemon/commands/top/text.h"

enum top_pane { PANE_FINDINGS, PANE_ROWS, PANE_COUNT };
enum top_page { PAGE_MAIN, PAGE_FINDING, PAGE_ROW, PAGE_SOURCES };

struct top_screen {
	struct top_model *model;
	const char *url;
	struct problem lost; /* Why the last reading failed, if it did. */
	bool hurried;	     /* The next reading is wanted at once. */
	bool coloured;
	bool quitting;

	struct top_order order;
	char filter[64];
	bool typing;
	enum top_pane pane;
	int selected[PANE_COUNT]; /* Among the findings, and among the rows that match. */

	enum top_page page;
	struct finding finding; /* What the page is about, as last seen. */
	struct top_row row;
	int scroll;
	int scroll_max;
};

/* Runs until the user quits, taking over the model. Returns -ENOTTY, and leaves the model, if the
 * terminal is of an unknown type. */
int top_screen_run(struct api_client *client, struct top_model **model, uint64_t delay_ns);

/* Returns whether there are colours. */
bool top_draw_start_colours(void);

/* Also brings the selections and the scroll position back within what there is. */
void top_draw(struct top_screen *screen);
