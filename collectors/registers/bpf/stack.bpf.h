/* Copies stacks and Python's frames, for the processes of which that is wished.
 *
 * The wishes and the slots are maps that the collector makes when it needs them. A slot is taken by
 * drawing a ticket, which goes with the record and which the collector puts back. */
#pragma once

#include "slot.bpf.h"

const volatile __u32 tickets_per_wake = 1;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_HASH);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(struct record_wish));
		});
} wishes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_ARRAY);
			__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(struct stack_slot));
		});
} stack_slots SEC(".maps");

/* The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(value_size, sizeof(__u32));
} tickets SEC(".maps");

static __always_inline const struct record_wish *find_wish(__u32 pid)
{
	void *map = bpf_map_lookup_elem(&wishes, &(__u32){ 0 });

	if (!map)
		return NULL;
	return bpf_map_lookup_elem(map, &pid)
		       ?: bpf_map_lookup_elem(map, &(__u32){ WISH_FOR_EVERYONE });
}

static __always_inline struct stack_slot *find_stack_slot(__u32 ticket)
{
	void *map = bpf_map_lookup_elem(&stack_slots, &(__u32){ 0 });

	return map ? bpf_map_lookup_elem(map, &(__u32){ ticket - 1 }) : NULL;
}

static __always_inline void return_ticket(__u32 *ticket)
{
	if (*ticket)
		bpf_map_push_elem(&tickets, ticket, 0);
	*ticket = 0;
}

/* Tickets go round in order, so this is true a few times before they run out. */
static __always_inline bool ticket_wakes(__u32 ticket)
{
	return ticket && ticket % tickets_per_wake == 0;
}

/* A function with a large frame leaves pages in mid-stack that were never touched.
 * This and the next two are not static, so that the verifier checks each once. */
__noinline int copy_stack_pages(__u32 ticket, __u64 size)
{
	struct stack_slot *stack = find_stack_slot(ticket);

	if (!stack)
		return 0;

	__u64 first = stack->start & -STACK_PAGE, end = stack->start + size;

	stack->size = 0;
	for (__u64 i = 0; i < sizeof(stack->pages) / STACK_PAGE; i++) {
		__u64 page = first + i * STACK_PAGE;

		if (page >= end)
			break;
		if (bpf_probe_read_user(stack->pages[i], STACK_PAGE, (void *)page) == 0)
			stack->size = page + STACK_PAGE - stack->start;
	}
	if (stack->size > size)
		stack->size = size;
	return 0;
}

__noinline int copy_python_chain(__u32 ticket, __u32 pid, __u64 thread_pointer)
{
	const struct record_wish *wish = find_wish(pid);
	struct stack_slot *stack = find_stack_slot(ticket);

	if (wish && stack)
		python_read_chain(NULL, &wish->python, thread_pointer, &stack->python);
	return 0;
}

/* Of any thread of the current process. Returns the ticket, or 0. */
__noinline int copy_stack(__u64 task_address)
{
	struct task_struct *task = (void *)task_address, *current = (void *)bpf_get_current_task();
	struct slot *slot = find_slot();
	__u32 ticket = 0;

	if (!slot)
		return 0;

	/* Every task keeps its user registers at the same place in its kernel stack. */
	bpf_probe_read_kernel(slot->regs, sizeof(slot->regs),
			      BPF_CORE_READ(task, stack) +
				      ((void *)slot->user_regs - BPF_CORE_READ(current, stack)));
	if (!BPF_CORE_READ(task, mm) || slot->regs[REGS_SP] == 0 ||
	    mode_is_compat(slot->regs[REGS_MODE]) || bpf_map_pop_elem(&tickets, &ticket) != 0)
		return 0;

	struct stack_slot *stack = find_stack_slot(ticket);
	__u64 thread_pointer = read_thread_pointer(task);

	if (!stack) {
		return_ticket(&ticket);
		return 0;
	}
	stack->time_ns = slot->record.head.time_ns;
	stack->address = slot->regs[REGS_IP];
	stack->start = slot->regs[REGS_SP] - STACK_RED_ZONE;
	stack->python.count = stack->python.looked = stack->python.cut = 0;
	order_for_dwarf(slot->regs, stack->general);
	copy_stack_pages(ticket, stack_extent(stack->start, BPF_CORE_READ(task, mm, start_stack),
					      thread_pointer));
	copy_python_chain(ticket, slot->record.head.pid, thread_pointer);
	return ticket;
}

static __always_inline void copy_wished_stacks(struct task_struct *task, struct record_head *head)
{
	const struct record_wish *wish = find_wish(head->pid);

	head->tickets[RECORD_OWN_STACK] = head->tickets[RECORD_WAITING_STACK] = 0;
	if (!wish)
		return;
	head->tickets[RECORD_OWN_STACK] = copy_stack((__u64)task);

	struct task_struct *first = BPF_CORE_READ(task, group_leader);
	__u64 switches = count_switches(first);

	if (!wish->waiting_stack || !rests(first, switches))
		return;
	head->tickets[RECORD_WAITING_STACK] = copy_stack((__u64)first);
	if (!rests(first, switches))
		return_ticket(&head->tickets[RECORD_WAITING_STACK]);
}
