/* Paints the screen. Every band and state has a character or a word besides its colour. */
#include "daemon/commands/top/screen.h"

#include <vecmond/text.h>

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define BAR_COLUMNS_MIN 26
#define LABEL_COLUMNS 11
#define DEFAULT_COLOUR (-1)

static const struct {
	char symbol;
	short colour;
	const char *label;
} bands[BAND_COUNT] = {
	[BAND_512] = { '#', COLOR_MAGENTA, "512" },
	[BAND_256] = { '=', COLOR_CYAN, "256" },
	[BAND_128] = { '+', COLOR_GREEN, "128" },
	[BAND_SCALAR] = { '-', COLOR_YELLOW, "scalar" },
	[BAND_OTHER_VECTOR] = { '*', COLOR_BLUE, "other" },
	[BAND_NON_VECTOR] = { '.', DEFAULT_COLOUR, "non-vector" },
	[BAND_UNOBSERVED] = { '?', DEFAULT_COLOUR, "unobserved" },
};

/* Pair N + 1 is colour N on the terminal's own background. */
bool top_draw_start_colours(void)
{
	if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
		return false;
	for (short colour = COLOR_BLACK; colour <= COLOR_WHITE; colour++)
		init_pair((short)(colour + 1), colour, DEFAULT_COLOUR);
	return true;
}

static attr_t ink(const struct top_screen *screen, int colour)
{
	return screen->coloured ? COLOR_PAIR(colour + 1) : A_NORMAL;
}

static attr_t severity_ink(const struct top_screen *screen, enum severity severity)
{
	if (severity == SEVERITY_INFO)
		return A_NORMAL;
	return A_BOLD | ink(screen, severity == SEVERITY_CRITICAL ? COLOR_RED : COLOR_YELLOW);
}

/* Writes at the cursor, stopping short of the last column so that the line never wraps. */
static PRINTF(2, 3) void put(attr_t style, const char *format, ...)
{
	char text[TOP_LINE_SIZE];
	va_list arguments;
	int used;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	attrset(style);
	addnstr(text, (int)top_text_fit(text, COLS - 1 - getcurx(stdscr), &used));
}

/* The last line is kept for the keys. */
static void put_line(int y, attr_t style, const char *text)
{
	if (y < LINES - 1 && move(y, 0) != ERR)
		put(style, "%s%*s", text, COLS, "");
}

static void draw_verdict(const struct top_screen *screen)
{
	const struct top_model *model = screen->model;
	bool is_alarming = model->dropped > 0 || !model->status.sources[SOURCE_REGISTERS].up;
	size_t active[SEVERITY_COUNT] = { 0 };

	for (size_t i = 0; i < model->finding_count; i++)
		active[model->findings[i].severity] += model->findings[i].state == STATE_ACTIVE;
	for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_INFO; severity--)
		if (active[severity])
			put(severity_ink(screen, severity), "%zu %s  ", active[severity],
			    severity_names[severity]);
	if (!active[SEVERITY_CRITICAL] && !active[SEVERITY_WARNING])
		put(is_alarming ? severity_ink(screen, SEVERITY_WARNING) : A_NORMAL, "%s  ",
		    model->status.verdict_text);
	else if (model->dropped > 0)
		put(severity_ink(screen, SEVERITY_WARNING), "%u not listed  ", model->dropped);
	if (model->silenced > 0)
		put(A_NORMAL, "%u silenced  ", model->silenced);

	const char *lead = "sources down: ";
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (!model->status.sources[source].up)
			put(A_NORMAL, "%s%s", TAKE(lead, ", "), source_names[source]);
}

static void draw_header(const struct top_screen *screen)
{
	const struct snapshot_status *status = &screen->model->status;
	attr_t alarm = severity_ink(screen, SEVERITY_CRITICAL) | A_REVERSE;
	time_t seconds = (time_t)(status->time_ns / NS_PER_S);
	char time[16] = "", arithmetic[TOP_LINE_SIZE];
	struct tm fields;

	if (localtime_r(&seconds, &fields))
		strftime(time, sizeof(time), "%T", &fields);
	move(0, 0);
	put(A_BOLD, "vecmond on %s", status->host);
	top_format_arithmetic(arithmetic, screen->model);
	put(A_NORMAL, "  %s  ", time);
	if (arithmetic[0])
		put(A_BOLD, "%s  ", arithmetic);
	put(A_NORMAL, "%s", screen->url);

	move(1, 0);
	if (screen->lost.reason[0])
		put(alarm, "Lost the daemon, retrying: %s", screen->lost.reason);
	else if (top_model_is_stale(screen->model))
		put(alarm, "The daemon has measured nothing for %.0f s",
		    ns_to_seconds(screen->model->age_ns));
	else
		draw_verdict(screen);
}

/* One bar for the mean of count CPUs. It ends in their share of vector time. */
static void draw_bar(const struct top_screen *screen, const struct top_cpu cpus[], size_t count,
		     int length)
{
	double shares[BAND_COUNT] = { 0 }, busy = 0, sum = 0, vector = 0;
	size_t online = 0;
	int drawn = 0;

	for (size_t i = 0; i < count; i++) {
		online += cpus[i].online;
		for (enum band band = 0; band < BAND_COUNT && cpus[i].online; band++) {
			shares[band] += cpus[i].load.cpus[band];
			busy += cpus[i].load.cpus[band];
		}
	}
	if (online == 0 || screen->model->rate_seconds <= 0) {
		put(A_NORMAL, "[%-*s]", length, online ? "" : "offline");
		return;
	}

	put(A_NORMAL, "[");
	for (enum band band = 0; band < BAND_COUNT; band++) {
		sum += shares[band] / MAX(busy, (double)online);
		vector = band < BAND_NON_VECTOR ? sum : vector;
		for (; drawn < lround(sum * length); drawn++)
			put(ink(screen, bands[band].colour), "%c", bands[band].symbol);
	}
	put(A_NORMAL, "%*s]", length - drawn, "");
	/* Of work that was mostly not observed, that share is not known. */
	if (screen->model->status.sources[SOURCE_INSTRUCTIONS].up &&
	    shares[BAND_UNOBSERVED] <= busy / 2)
		put(A_NORMAL, "%3.0f%%", 100 * vector);
}

static size_t divide_up(size_t count, size_t size)
{
	return (count + size - 1) / size;
}

/* CPUs share bars where they would take over a quarter of the screen. Returns the next line. */
static int draw_cpus(const struct top_screen *screen, int y)
{
	const struct top_model *model = screen->model;
	size_t columns_max = (size_t)MAX(COLS / BAR_COLUMNS_MIN, 1);
	size_t lines_max = (size_t)MAX(LINES / 4, 1), group = 1;

	if (model->cpu_count == 0)
		return y;
	while (divide_up(model->cpu_count, group) > columns_max * lines_max)
		group *= 2;

	size_t bars = divide_up(model->cpu_count, group);
	size_t columns = divide_up(bars, lines_max), lines = divide_up(bars, columns);
	int width = (COLS - 1) / (int)columns;
	int digits = snprintf(NULL, 0, "%u", model->cpus[model->cpu_count - 1].cpu);

	for (size_t bar = 0; bar < bars; bar++) {
		const struct top_cpu *first = &model->cpus[bar * group];
		size_t count = MIN(group, model->cpu_count - bar * group);
		int x = (int)(bar / lines) * width;

		if (move(y + (int)(bar % lines), x) == ERR)
			continue;
		put(A_NORMAL, "%*u", digits, first->cpu);
		if (group > 1)
			put(A_NORMAL, "-%-*u", digits, first[count - 1].cpu);
		draw_bar(screen, first, count, MAX(x + width - getcurx(stdscr) - 7, 1));
	}

	y += (int)lines;
	if (move(y, 0) == ERR)
		return y;
	for (enum band band = 0; band < BAND_COUNT; band++)
		put(ink(screen, bands[band].colour), "%c %s  ", bands[band].symbol,
		    bands[band].label);
	put(A_NORMAL, "%% vector");
	return y + 1;
}

/* Keeps the selection within a list, and returns the first item to show so that it is in view. */
static int scroll_to_selection(int *selected, int count, int lines)
{
	*selected = MAX(MIN(*selected, count - 1), 0);
	return MAX(*selected - lines + 1, 0);
}

static attr_t highlight(const struct top_screen *screen, enum top_pane pane, int index)
{
	return screen->pane == pane && screen->selected[pane] == index ? A_REVERSE : A_NORMAL;
}

static int draw_findings(struct top_screen *screen, int y)
{
	const struct top_model *model = screen->model;
	int count = (int)model->finding_count, lines = MIN(count, MAX(LINES / 6, 1));
	int first = scroll_to_selection(&screen->selected[PANE_FINDINGS], count, lines);
	char line[TOP_LINE_SIZE];

	if (count == 0)
		return y;
	TEXT_FORMAT(line, "%-10s %7s  FINDINGS (%d)", "STATE", "AGE", count);
	put_line(y++, A_BOLD | A_UNDERLINE, line);
	for (int i = first; i < first + lines; i++) {
		const struct finding *finding = &model->findings[i];
		enum severity shown =
			finding->state == STATE_ACTIVE ? finding->severity : SEVERITY_INFO;

		top_format_finding(line, model, finding);
		put_line(y++, severity_ink(screen, shown) | highlight(screen, PANE_FINDINGS, i),
			 line);
	}
	return y + 1;
}

static const char *why_no_rows(const struct top_model *model)
{
	if (model->row_count > 0)
		return "Nothing matches the filter.";
	if (!model->status.sources[SOURCE_INSTRUCTIONS].up)
		return "Nothing is being sampled; i says why.";
	return model->sees_all || model->hidden.reason[0] ? "Nothing has been sampled."
							  : "None of them has been sampled.";
}

static void draw_rows(struct top_screen *screen, int y)
{
	const struct top_model *model = screen->model;
	struct top_layout layout = top_layout_table(model, COLS - 1);
	char line[TOP_LINE_SIZE];
	int count = 0, index = 0;

	if (model->hidden.reason[0])
		put_line(y++, A_NORMAL, "Processes are hidden from this client; i says why.");
	else if (!model->sees_all)
		put_line(y++, A_NORMAL, "Only your own processes are listed.");
	top_format_header(line, layout);
	put_line(y++, A_BOLD | A_UNDERLINE, line);

	for (size_t i = 0; i < model->row_count; i++)
		count += top_row_matches(model, &model->rows[i], screen->filter);
	if (count == 0)
		put_line(y, A_NORMAL, why_no_rows(model));

	int first = scroll_to_selection(&screen->selected[PANE_ROWS], count, LINES - 1 - y);
	for (size_t i = 0; i < model->row_count && y < LINES - 1; i++) {
		const struct top_row *row = &model->rows[i];
		attr_t style = row->verdict == VERDICT_SICK ? ink(screen, COLOR_RED) : A_NORMAL;

		if (!top_row_matches(model, row, screen->filter) || index++ < first)
			continue;
		top_format_row(line, layout, model, row);
		put_line(y++, style | highlight(screen, PANE_ROWS, index - 1), line);
	}
}

/* Draws "Label\tText", wrapped at spaces, on those of its lines that lie from top down. */
static int draw_labelled(char *text, int y, int top)
{
	const char *label = strsep(&text, "\t");
	int used;

	do {
		size_t length = top_text_fit(text, MAX(COLS - 1 - LABEL_COLUMNS, 2), &used);
		const char *space = text[length] ? memrchr(text, ' ', length) : NULL;

		if (space)
			length = (size_t)(space - text) + 1;
		if (y >= top && y < LINES - 1 && move(y, 0) != ERR) {
			put(A_BOLD, "%-*s", LABEL_COLUMNS, label);
			put(A_NORMAL, "%.*s", (int)length, text);
		}
		label = "";
		text += length;
		y++;
	} while (*text);
	return y;
}

static void draw_page(struct top_screen *screen, int top)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	FILE *out = open_memstream(&text, &size);
	if (!out)
		return;
	if (screen->page == PAGE_FINDING)
		top_describe_finding(out, screen->model, &screen->finding);
	else if (screen->page == PAGE_ROW)
		top_describe_row(out, screen->model, &screen->row);
	else
		top_describe_sources(out, screen->model);
	if (fclose(out) != 0 || !text)
		return;

	screen->scroll = MAX(MIN(screen->scroll, screen->scroll_max), 0);
	int y = top - screen->scroll;
	for (char *rest = text; rest && strchr(rest, '\t');)
		y = draw_labelled(strsep(&rest, "\n"), y, top);
	screen->scroll_max = y + screen->scroll - (LINES - 1);
}

static void draw_keys(const struct top_screen *screen)
{
	move(LINES - 1, 0);
	if (screen->typing)
		put(A_REVERSE, "Filter: %s_  (Enter keeps it, Esc clears it)", screen->filter);
	else if (screen->page != PAGE_MAIN)
		put(A_REVERSE, "q quit  Esc back  Up/Down scroll");
	else
		put(A_REVERSE,
		    "q quit  s sort:%s  r reverse%s  / filter%s%s  Tab pane  Enter open  i sources",
		    top_sort_names[screen->order.sort], screen->order.reversed ? "d" : "",
		    screen->filter[0] ? ":" : "", screen->filter);
	put(A_REVERSE, "%*s", COLS, "");
}

void top_draw(struct top_screen *screen)
{
	if (screen->model->finding_count == 0)
		screen->pane = PANE_ROWS;

	erase();
	draw_header(screen);
	if (screen->page == PAGE_MAIN)
		draw_rows(screen, draw_findings(screen, draw_cpus(screen, 2) + 1));
	else
		draw_page(screen, 3);
	draw_keys(screen);
	refresh();
}
