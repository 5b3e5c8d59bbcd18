#include "daemon/commands/top/screen.h"

#include "daemon/commands/client/http.h"

#include <vecmond/record.h>

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <string.h>

#define ESCAPE 27
#define DELETE 127
#define FAR (1 << 24)

/* A resize that comes just before poll() does not interrupt it, and is noticed this much later. */
#define POLL_MS 500

static void open_selected(struct top_screen *screen)
{
	const struct top_model *model = screen->model;
	int skip = screen->selected[screen->pane];

	if (screen->pane == PANE_FINDINGS && (size_t)skip < model->finding_count) {
		screen->finding = model->findings[skip];
		screen->page = PAGE_FINDING;
	}
	for (size_t i = 0; screen->pane == PANE_ROWS && i < model->row_count; i++)
		if (top_row_matches(model, &model->rows[i], screen->filter) && skip-- == 0) {
			screen->row = model->rows[i];
			screen->page = PAGE_ROW;
			screen->hurried = screen->row.site_count == 0;
		}
}

/* A process is the same through a new name or an exec. */
static bool same_subject(const struct top_row *a, const struct top_row *b)
{
	return a->owner.pid == b->owner.pid &&
	       (a->owner.pid || (strcmp(a->owner.command, b->owner.command) == 0 &&
				 strcmp(a->owner.workload, b->owner.workload) == 0));
}

/* An open page stays with its subject, wherever that moves in the lists. */
static void follow_subject(struct top_screen *screen)
{
	const struct top_model *model = screen->model;

	for (size_t i = 0; screen->finding.id[0] && i < model->finding_count; i++)
		if (strcmp(model->findings[i].id, screen->finding.id) == 0 &&
		    model->findings[i].first_seen_ns == screen->finding.first_seen_ns)
			screen->finding = model->findings[i];
	screen->row.exited = true;
	for (size_t i = 0; i < model->row_count; i++)
		if (screen->row.exited && same_subject(&model->rows[i], &screen->row))
			screen->row = model->rows[i];
}

/* The subject of a page can outlast the model that it came from. */
static void keep_subject(struct top_screen *screen, struct string_table *strings)
{
	const struct string_table *old = &screen->model->strings;

	record_move_strings(finding_fields, &screen->finding, old, strings);
	record_move_strings(owner_fields, &screen->row.owner, old, strings);
	record_move_strings(opportunities_fields, &screen->row.opportunities, old, strings);
	for (size_t i = 0; i < screen->row.site_count; i++)
		record_move_strings(hot_site_fields, &screen->row.sites[i], old, strings);
}

static bool is_enter(int key)
{
	return key == '\n' || key == KEY_ENTER;
}

static void type_into_filter(struct top_screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		/* Back over the continuation bytes of one UTF-8 character. */
		while (length > 0 && (screen->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key == ESCAPE) {
		length = 0;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(screen->filter)) {
		screen->filter[length++] = (char)key;
	}
	screen->filter[length] = '\0';
	screen->typing = key != ESCAPE && !is_enter(key);
	screen->selected[PANE_ROWS] = 0;
}

static int lines_moved_by(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -LINES / 2;
	case KEY_NPAGE:
		return LINES / 2;
	case KEY_HOME:
		return -FAR;
	case KEY_END:
		return FAR;
	default:
		return 0;
	}
}

static void press_on_main_page(struct top_screen *screen, int key)
{
	screen->selected[screen->pane] += lines_moved_by(key);
	screen->scroll = 0;
	if (is_enter(key))
		open_selected(screen);

	switch (key) {
	case '\t':
		screen->pane = (screen->pane + 1) % PANE_COUNT;
		break;
	case 's':
		screen->order = (struct top_order){ .sort = (screen->order.sort + 1) % SORT_COUNT };
		break;
	case 'r':
		screen->order.reversed = !screen->order.reversed;
		break;
	case '/':
		screen->typing = true;
		screen->pane = PANE_ROWS;
		break;
	case ESCAPE:
		screen->filter[0] = '\0';
		break;
	case 'i':
		screen->page = PAGE_SOURCES;
		break;
	}
}

static void press(struct top_screen *screen, int key)
{
	if (screen->typing)
		type_into_filter(screen, key);
	else if (key == 'q')
		screen->quitting = true;
	else if (screen->page == PAGE_MAIN)
		press_on_main_page(screen, key);
	else if (key == ESCAPE || is_enter(key))
		screen->page = PAGE_MAIN;
	else
		screen->scroll += lines_moved_by(key);
}

static void redraw(struct top_screen *screen)
{
	top_sort_rows(screen->model, screen->order);
	top_draw(screen);
}

/* A api_waiter. With a negative fd it only takes keys until the deadline. */
static int take_keys(void *context, int fd, short events, uint64_t deadline_ns)
{
	struct top_screen *screen = context;

	for (;;) {
		struct pollfd watched[] = { { STDIN_FILENO, POLLIN, 0 }, { fd, events, 0 } };

		for (int key; !screen->quitting && (key = getch()) != ERR; redraw(screen))
			press(screen, key);
		if (screen->quitting)
			return -ECANCELED;

		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		if (now_ns >= deadline_ns || (fd < 0 && TAKE(screen->hurried, false)))
			return -ETIMEDOUT;
		poll(watched, 2, (int)MIN((deadline_ns - now_ns) / NS_PER_MS + 1, POLL_MS));
		if (watched[0].revents & ~POLLIN)
			screen->quitting = true;
		if (watched[1].revents)
			return 0;
	}
}

static void update(struct top_screen *screen, struct api_client *client)
{
	struct top_model *fresh;
	struct problem problem;
	uint32_t open_pid = screen->page == PAGE_ROW ? screen->row.owner.pid : 0;

	if (top_model_read(client, screen->model, open_pid, &problem, &fresh) < 0) {
		screen->lost = problem;
		return;
	}
	keep_subject(screen, &fresh->strings);
	top_model_free(screen->model);
	screen->model = fresh;
	screen->lost = (struct problem){ 0 };
	follow_subject(screen);
}

int top_screen_run(struct api_client *client, struct top_model **model, uint64_t delay_ns)
{
	const char *no_colour = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return -ENOTTY;

	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(50);
	curs_set(0);

	struct top_screen screen = {
		.model = MOVE(*model),
		.url = api_client_url(client),
		.coloured = !(no_colour && no_colour[0]) && top_draw_start_colours(),
	};
	api_client_set_waiter(client, take_keys, &screen);
	while (!screen.quitting) {
		/* The bars need a second reading, which should not keep the user waiting. */
		uint64_t pause_ns =
			screen.model->rate_seconds > 0 ? delay_ns : MIN(delay_ns, NS_PER_S);

		redraw(&screen);
		if (take_keys(&screen, -1, 0, clock_ns(CLOCK_MONOTONIC) + pause_ns) == -ETIMEDOUT)
			update(&screen, client);
	}

	endwin();
	delscreen(terminal);
	top_model_free(screen.model);
	return 0;
}
