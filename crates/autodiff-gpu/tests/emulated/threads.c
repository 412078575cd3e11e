/* Runs the kernel in kernel.c on the host, block by block. Where it has barriers, each thread is a coroutine. */

#define _XOPEN_SOURCE 700
#include <stdlib.h>
#include <tgmath.h>
#include <ucontext.h>

static struct { unsigned x; } threadIdx, blockIdx, gridDim;
static void __syncthreads(void);

#undef I /* Kernels have a type of that name. */
#define __device__
#define __shared__ static
#include "kernel.c"

static const struct Arguments *current;
static ucontext_t scheduler, threads[THREADS];
static char stacks[THREADS][1 << 16];
static unsigned waiting;

static void __syncthreads(void) {
    waiting++;
    swapcontext(&threads[threadIdx.x], &scheduler);
}

static void start(void) { run(*current); }

/* The order of the turns reverses from block to block, since either order alone can hide a missing barrier. */
#define EACH_THREAD \
    for (unsigned turn = 0; threadIdx.x = blockIdx.x % 2 ? THREADS - 1 - turn : turn, turn < THREADS; turn++)

/* Returns 0 if only some threads of a block reach a barrier. */
int launch(unsigned blocks, const struct Arguments *arguments, int has_barriers) {
    current = arguments;
    for (gridDim.x = blocks, blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        if (!has_barriers) {
            EACH_THREAD start();
            continue;
        }
        EACH_THREAD {
            ucontext_t *thread = &threads[threadIdx.x];
            getcontext(thread);
            thread->uc_stack.ss_sp = stacks[threadIdx.x];
            thread->uc_stack.ss_size = sizeof stacks[0];
            thread->uc_link = &scheduler;
            makecontext(thread, start, 0);
        }
        do {
            waiting = 0;
            EACH_THREAD swapcontext(&scheduler, &threads[threadIdx.x]);
        } while (waiting == THREADS);
        if (waiting > 0) return 0;
    }
    return 1;
}
