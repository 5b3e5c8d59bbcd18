/* Makes sense of CPython's memory, which belongs to the workload and may be anything. */
#pragma once

#include <vecmond/base.h>
#include <vecmond/python_chain.h>

struct memory_reader {
	bool (*read)(void *context, uint64_t address, void *target, size_t size);
	void *context;
};

struct cpython {
	unsigned minor; /* Of the version, whose major is 3. 0 unless its frames can be read. */
	struct python_layout layout;
	uint16_t code_file;
	uint16_t code_lines;
	uint16_t code_bytecode;
	char note[96]; /* If it is a CPython whose frames cannot be read, why. */
};

/* runtime and version are the addresses of _PyRuntime and Py_Version, or 0 for the latter before
 * 3.11, whose version is in the name of the file that has them. */
void cpython_identify(const struct memory_reader *memory, uint64_t runtime, uint64_t version,
		      const char *file_name, struct cpython *ret);

struct python_call {
	char function[128];
	char file[256];
	uint32_t line;	/* 0 if unknown. */
	bool from_c;	/* It is the outermost that one call of the interpreter's loop runs. */
	bool after_gap; /* A frame further in could not be read. */
};

struct python_calls {
	unsigned count;
	bool complete;
	struct python_call calls[PYTHON_FRAMES_MAX]; /* Innermost first. */
};

void cpython_name_chain(const struct cpython *python, const struct memory_reader *memory,
			const struct python_chain *chain, struct python_calls *ret);
