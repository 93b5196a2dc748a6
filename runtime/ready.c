#include "runtime/ready.h"

/* Claims the cell at `*counter`, if it is in the given state (0: empty, 1: full) on this lap. */
static struct cell *claim_cell(struct ready *ready, _Atomic uint64_t *counter, uint64_t state) {
    for (uint64_t place = *counter;;) {
        struct cell *cell = &ready->cells[place % READY_CELLS];
        uint64_t turn = cell->turn, wanted = 2 * (place / READY_CELLS) + state;
        if (turn < wanted)
            return NULL;
        if (turn > wanted)
            place = *counter;
        else if (atomic_compare_exchange_weak(counter, &place, place + 1))
            return cell;
    }
}

static void pass_on(struct cell *cell) {
    uint64_t turn = atomic_load_explicit(&cell->turn, memory_order_relaxed);
    atomic_store_explicit(&cell->turn, turn + 1, memory_order_release);
}

bool ready_push(struct ready *ready, struct node *node) {
    struct cell *cell = claim_cell(ready, &ready->pushed, 0);
    if (!cell)
        return false;
    cell->node = node;
    pass_on(cell);
    return true;
}

struct node *ready_pop(struct ready *ready) {
    struct cell *cell = claim_cell(ready, &ready->popped, 1);
    if (!cell)
        return NULL;
    struct node *node = cell->node;
    pass_on(cell);
    return node;
}
