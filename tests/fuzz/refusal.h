/* For targets linked with --wrap=exit: the launcher's exits come back to `refusal` instead. */
#ifndef TESTS_FUZZ_REFUSAL_H
#define TESTS_FUZZ_REFUSAL_H

#include <setjmp.h>
#include <stdbool.h>

static jmp_buf refusal;
static bool expects_refusal;

_Noreturn void true_exit(int status) __asm__("__real_exit");
_Noreturn void wrapped_exit(int status) __asm__("__wrap_exit");

void wrapped_exit(int status)
{
    if (expects_refusal)
        longjmp(refusal, 1);
    true_exit(status);
}

#endif
