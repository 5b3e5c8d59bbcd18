/* Runs code that it has made, and describes it through GDB's JIT interface.
 *
 *   jit COUNT    makes the functions f0, f1 and so on, and runs each in turn, for ever
 *   jit replace  runs one function, and at each line of input frees it and puts the next in its
 *                very place. The names are f0, f1 and so on, and each is printed when it begins. */
#include "tests/fakes/toy_jit.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOT_BYTES 128
#define TURNS 1000000

/* again: mulsd xmm0, xmm1; dec rdi; jnz again; ret */
static const unsigned char loop[] = { 0xf2, 0x0f, 0x59, 0xc1, 0x48, 0xff, 0xcf, 0x75, 0xf7, 0xc3 };

static void make(struct toy_function *function, size_t number, unsigned char *slot)
{
	char name[32];

	snprintf(name, sizeof(name), "f%zu", number);
	toy_register(function, name, memcpy(slot, loop, sizeof(loop)), SLOT_BYTES);
}

static void run(unsigned char *slot)
{
	((double (*)(long, double, double))slot)(TURNS, 1, 1);
}

static void replace(struct toy_function *function, unsigned char *slot)
{
	char line[16];

	for (size_t number = 0;; number++) {
		make(function, number, slot);
		printf("f%zu\n", number);
		fflush(stdout);
		while (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) == 0)
			run(slot);
		if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
			return;
		toy_unregister(function);
	}
}

int main(int argc, char *argv[])
{
	size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct toy_function *functions = calloc(count + 1, sizeof(*functions));
	unsigned char *code =
		mmap(NULL, (count + 1) * SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!functions || code == MAP_FAILED)
		abort();
	for (size_t i = 0; i < count; i++)
		make(&functions[i], i, code + i * SLOT_BYTES);
	if (count == 0)
		replace(functions, code);
	else
		for (size_t i = 0;; i = (i + 1) % count)
			run(code + i * SLOT_BYTES);
	free(functions);
	return 0;
}
