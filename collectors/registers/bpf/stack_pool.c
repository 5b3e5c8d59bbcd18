#include "collectors/registers/bpf/stack_pool.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define WISHES_MAX (STACK_WATCHES_MAX + PROFILED_MAX + 1)

static const uint32_t only_key;

static size_t slots_bytes(const struct stack_pool *pool)
{
	return pool->slot_count * sizeof(struct stack_slot);
}

static void return_ticket(const struct stack_pool *pool, uint32_t ticket)
{
	if (ticket)
		bpf_map_update_elem(pool->tickets_fd, NULL, &ticket, BPF_ANY);
}

static int open_pool(struct stack_pool *pool)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	CLEANUP(closep)
	int slots_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "vecmond_stacks", sizeof(uint32_t),
				      sizeof(struct stack_slot), pool->slot_count, &options);
	CLEANUP(closep)
	int wishes_fd = bpf_map_create(BPF_MAP_TYPE_HASH, "vecmond_wishes", sizeof(uint32_t),
				       sizeof(struct record_wish), WISHES_MAX, NULL);
	if (slots_fd < 0 || wishes_fd < 0)
		return MIN(slots_fd, wishes_fd);

	void *slots = mmap(NULL, slots_bytes(pool), PROT_READ, MAP_SHARED, slots_fd, 0);
	if (slots == MAP_FAILED)
		return -errno;

	madvise(slots, slots_bytes(pool), MADV_DONTFORK);
	pool->slots = slots;
	pool->wishes_fd = MOVE_FD(wishes_fd);
	for (uint32_t ticket = 1; !pool->has_tickets && ticket <= pool->slot_count; ticket++)
		return_ticket(pool, ticket);
	pool->has_tickets = true;

	int r = bpf_map_update_elem(pool->slots_holder_fd, &only_key, &slots_fd, BPF_ANY);
	if (r == 0)
		r = bpf_map_update_elem(pool->wishes_holder_fd, &only_key, &pool->wishes_fd,
					BPF_ANY);
	return r;
}

void stack_pool_close(struct stack_pool *pool)
{
	if (!pool->slots)
		return;
	munmap(MOVE(pool->slots), slots_bytes(pool));
	closep(&pool->wishes_fd);
}

static void empty_pool(struct stack_pool *pool)
{
	if (!pool->slots)
		return;
	bpf_map_delete_elem(pool->wishes_holder_fd, &only_key);
	bpf_map_delete_elem(pool->slots_holder_fd, &only_key);
	stack_pool_close(pool);
}

static void store_wish(struct stack_pool *pool, const struct stack_wishes *wishes, uint32_t pid)
{
	struct stack_wish wish = stack_wishes_find(wishes, pid);
	struct record_wish stored = { wish.python, wish.waiting_stack };

	bpf_map_update_elem(pool->wishes_fd, &pid, &stored, BPF_ANY);
}

/* Wishes that still hold are never missing meanwhile. */
static void drop_old_wishes(struct stack_pool *pool, const struct stack_wishes *wishes)
{
	struct stack_wishes by_name = *wishes;
	uint32_t pid, next = 0;

	by_name.everyone = false;
	for (int r = bpf_map_get_next_key(pool->wishes_fd, NULL, &pid); r == 0; pid = next) {
		r = bpf_map_get_next_key(pool->wishes_fd, &pid, &next);
		if (!stack_wishes_find(pid == WISH_FOR_EVERYONE ? wishes : &by_name, pid).stack)
			bpf_map_delete_elem(pool->wishes_fd, &pid);
	}
}

void stack_pool_wish(struct stack_pool *pool, const struct stack_wishes *wishes)
{
	bool any = wishes->everyone || wishes->watch_count > 0 || wishes->listed_count > 0;

	if (!any || (!pool->slots && open_pool(pool) < 0)) {
		empty_pool(pool);
		return;
	}

	drop_old_wishes(pool, wishes);
	for (size_t i = 0; i < wishes->watch_count; i++)
		store_wish(pool, wishes, wishes->watches[i].pid);
	for (size_t i = 0; i < wishes->listed_count; i++)
		store_wish(pool, wishes, wishes->listed[i].pid);
	if (wishes->everyone)
		store_wish(pool, wishes, WISH_FOR_EVERYONE);
}

const struct captured_stack *stack_pool_read(const struct stack_pool *pool,
					     const struct record_head *head,
					     enum record_stack which, struct captured_stack *buffer)
{
	uint32_t index = head->tickets[which] - 1;

	if (!pool->slots || index >= pool->slot_count ||
	    pool->slots[index].time_ns != head->time_ns)
		return NULL;

	const struct stack_slot *slot = &pool->slots[index];

	memcpy(buffer->general, slot->general, sizeof(buffer->general));
	buffer->address = slot->address;
	buffer->start = slot->start;
	buffer->size = slot->size;
	buffer->bytes = (const uint8_t *)slot->pages + slot->start % STACK_PAGE;
	buffer->python = slot->python;
	return buffer;
}

void stack_pool_return_tickets(const struct stack_pool *pool, const struct record_head *head)
{
	for (size_t i = 0; i < RECORD_STACKS; i++)
		return_ticket(pool, head->tickets[i]);
}
