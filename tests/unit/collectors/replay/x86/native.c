#include "tests/unit/collectors/replay/x86/native.h"

#include "tests/unit/unit.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#define CODE_BYTES 4096
#define RET 0xc3

_Static_assert(offsetof(struct native_state, data) == 2304, "the offsets below");

/* Each takes the state's data and the code. */
void native_sse(uint8_t *data, const void *code);
void native_avx(uint8_t *data, const void *code);
void native_avx512(uint8_t *data, const void *code);

__asm__(".pushsection .text\n"
	".macro each_general before\n"
	"  .set at, -192\n"
	"  .irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14\n"
	"    .ifnc \\r, rsp\n"
	"      .if \\before\n mov at(%r15), %\\r\n .else\n mov %\\r, at(%r15)\n .endif\n"
	"    .endif\n"
	"    .set at, at + 8\n"
	"  .endr\n"
	".endm\n"
	".macro each_vector before, move, name, count\n"
	"  .irp n, "
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	"    .if \\n < \\count\n"
	"      .if \\before\n \\move \\n*64-2304(%r15), %\\name\\n\n"
	"      .else\n \\move %\\name\\n, \\n*64-2304(%r15)\n .endif\n"
	"    .endif\n"
	"    .if \\n < 8 && \\count == 32\n"
	"      .if \\before\n kmovq \\n*8-256(%r15), %k\\n\n"
	"      .else\n kmovq %k\\n, \\n*8-256(%r15)\n .endif\n"
	"    .endif\n"
	"  .endr\n"
	".endm\n"
	".macro native function, move, name, count\n"
	"\\function:\n"
	"  .irp r, rbx,rbp,r12,r13,r14,r15,rsi\n push %\\r\n .endr\n"
	"  mov %rdi, %r15\n"
	"  each_vector 1, \\move, \\name, \\count\n"
	"  each_general 1\n"
	"  pushq -64(%r15)\n popfq\n"
	"  call *(%rsp)\n"
	"  pushfq\n popq -64(%r15)\n"
	"  each_general 0\n"
	"  each_vector 0, \\move, \\name, \\count\n"
	"  .irp r, rsi,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
	"  ret\n"
	".endm\n"
	"native native_sse, movups, xmm, 16\n"
	"native native_avx, vmovups, ymm, 16\n"
	"native native_avx512, vmovups, zmm, 32\n"
	".popsection\n");

static sigjmp_buf refused;

static void on_refusal(int number)
{
	siglongjmp(refused, number);
}

void native_sizes(struct vector_registers *registers)
{
	bool has_avx512 = __builtin_cpu_supports("avx512bw");

	registers->vector_count = has_avx512 ? 32 : 16;
	registers->vector_bytes = has_avx512 ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
	registers->mask_count = has_avx512 ? 8 : 0;
}

static uint8_t *code_page(void)
{
	static const int refusals[] = { SIGILL, SIGFPE, SIGSEGV, SIGBUS };
	static uint8_t *page;

	if (page)
		return page;
	page = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ck_assert_ptr_ne(page, MAP_FAILED);
	for (size_t i = 0; i < ARRAY_LEN(refusals); i++)
		sigaction(refusals[i],
			  &(struct sigaction){ .sa_handler = on_refusal, .sa_flags = SA_NODEFER },
			  NULL);
	return page;
}

bool native_run(const uint8_t *code, size_t size, struct native_state *state)
{
	uint8_t *volatile page = code_page();

	memcpy(page, code, size);
	page[size] = RET;
	if (sigsetjmp(refused, false))
		return false;
	if (__builtin_cpu_supports("avx512bw"))
		native_avx512(state->data, page);
	else if (__builtin_cpu_supports("avx"))
		native_avx(state->data, page);
	else
		native_sse(state->data, page);
	return true;
}
