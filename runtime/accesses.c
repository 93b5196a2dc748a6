/* Each distinct footprint is a place. Places form an interval tree: a treap ordered by address, in
 * which every node knows how far its subtree reaches. */
#include "runtime/accesses.h"

#include <stdlib.h>
#include <string.h>

struct place {
    struct footprint print;
    uintptr_t reach;
    struct place *child[2];
    uint64_t rank;   /* of the treap's heap order */
    uint64_t writer; /* 0: none */
    struct numbers readers;
};

struct search {
    struct footprint print;
    bool writes;
    uint64_t job, oldest;
    struct numbers *earlier;
    struct place *same; /* the place with this very footprint */
};

static yoke_status append(struct numbers *list, uint64_t number) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        uint64_t *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return out_of_memory();
        *list = (struct numbers){items, list->count, capacity};
    }
    list->items[list->count++] = number;
    return YOKE_OK;
}

static yoke_status wait_for(const struct search *search, uint64_t job) {
    return job >= search->oldest && job != search->job ? append(search->earlier, job) : YOKE_OK;
}

static yoke_status visit(struct place *place, struct search *search) {
    for (; place && place->reach > search->print.start; place = place->child[1]) {
        YOKE_TRY(visit(place->child[0], search));
        if (place->print.start >= footprint_end(search->print))
            break;
        if (!footprints_meet(place->print, search->print))
            continue;
        if (memcmp(&place->print, &search->print, sizeof search->print) == 0)
            search->same = place;
        YOKE_TRY(wait_for(search, place->writer));
        for (size_t i = 0; search->writes && i < place->readers.count; i++)
            YOKE_TRY(wait_for(search, place->readers.items[i]));
    }
    return YOKE_OK;
}

static struct place *refresh(struct place *place) {
    place->reach = footprint_end(place->print);
    for (int side = 0; side < 2; side++)
        if (place->child[side] && place->child[side]->reach > place->reach)
            place->reach = place->child[side]->reach;
    return place;
}

static struct place *insert(struct place *root, struct place *place) {
    if (!root)
        return refresh(place);
    int side = place->print.start >= root->print.start;
    struct place *child = root->child[side] = insert(root->child[side], place);
    if (child->rank <= root->rank)
        return refresh(root);
    root->child[side] = child->child[!side];
    child->child[!side] = refresh(root);
    return refresh(child);
}

static struct place *join(struct place *left, struct place *right) {
    if (!left || !right)
        return left ? left : right;
    if (left->rank > right->rank) {
        left->child[1] = join(left->child[1], right);
        return refresh(left);
    }
    right->child[0] = join(left, right->child[0]);
    return refresh(right);
}

/* Frees the places whose jobs have all ended. */
static struct place *sweep(struct accesses *accesses, struct place *place, uint64_t oldest) {
    if (!place)
        return NULL;
    for (int side = 0; side < 2; side++)
        place->child[side] = sweep(accesses, place->child[side], oldest);
    const struct numbers *readers = &place->readers;
    if (place->writer >= oldest || (readers->count && readers->items[readers->count - 1] >= oldest))
        return refresh(place);
    struct place *rest = join(place->child[0], place->child[1]);
    free(place->readers.items);
    free(place);
    accesses->places--;
    return rest;
}

static yoke_status add_reader(struct numbers *readers, uint64_t job, uint64_t oldest) {
    if (readers->count > 0 && readers->count == readers->capacity &&
        readers->items[readers->count / 2] < oldest) {
        size_t ended = readers->count / 2 + 1;
        readers->count -= ended;
        memmove(readers->items, readers->items + ended, readers->count * sizeof *readers->items);
    }
    return append(readers, job);
}

yoke_status accesses_add(struct accesses *accesses, struct footprint print, bool writes,
                         uint64_t job, uint64_t oldest, struct numbers *earlier) {
    if (print.width == 0)
        return YOKE_OK;
    if (accesses->places >= accesses->sweep_at) {
        accesses->root = sweep(accesses, accesses->root, oldest);
        accesses->sweep_at = 2 * accesses->places + 256;
    }
    struct search search = {print, writes, job, oldest, earlier};
    YOKE_TRY(visit(accesses->root, &search));
    struct place *place = search.same;
    if (!place) {
        if (!(place = malloc(sizeof *place)))
            return out_of_memory();
        *place = (struct place){print, .rank = mix(job, print.start)};
        accesses->root = insert(accesses->root, place);
        accesses->places++;
    }
    if (!writes)
        return add_reader(&place->readers, job, oldest);
    place->writer = job;
    place->readers.count = 0;
    return YOKE_OK;
}

void accesses_clear(struct accesses *accesses) {
    accesses->root = sweep(accesses, accesses->root, UINT64_MAX);
}
