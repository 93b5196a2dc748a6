/* Brings devices up and down. Those that the settings name are opened at once. Otherwise CUDA is
 * started on a thread of its own when it is wanted, and its GPUs join as they become ready. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/backend/cuda_loader.h"
#include "runtime/runtime.h"

/* CUDA is started once the cores have lost about as long without it as starting it takes. */
#define CUDA_START_SECONDS 0.25

/* How long a GPU must have been idle for its warm-up to go on. */
enum { QUIET_MS = 10 };

static void gpu_close(struct gpu *gpu) {
    const struct device *device = &gpu->device;
    if (device->unit) {
        memory_abandon(&gpu->memory);
        if (gpu->up.ring)
            device->backend->unpin(device->unit, gpu->up.ring);
        device->backend->close(device->unit);
    }
    topology_free(&gpu->runtime->topology, gpu->up.ring, 2 * RING_BYTES);
    free(gpu->feeder_rank);
    free(gpu);
}

static yoke_status open_channels(struct gpu *gpu) {
    struct device *device = &gpu->device;
    char *rings = topology_allocate(&gpu->runtime->topology, 2 * RING_BYTES, gpu->node);
    if (!rings)
        return out_of_memory();
    gpu->up = (struct channel){device, QUEUE_UP, rings};
    gpu->down = (struct channel){device, QUEUE_DOWN, rings + RING_BYTES};
    return device->backend->pin(device->unit, rings, 2 * RING_BYTES);
}

static yoke_status gpu_open(struct gpu *gpu, int index) {
    const struct settings *settings = &gpu->runtime->settings;
    const struct topology *topology = &gpu->runtime->topology;
    struct device *device = &gpu->device;
    bool emulated = device->backend == &emu_backend;
    struct unit_options options = {index, settings->gpu_sms,
                                   index == settings->fault_device ? settings->fault_at : 0};
    YOKE_TRY(device->backend->open(&options, &device->unit, &device->specs));
    size_t budget =
        device->specs.memory < settings->gpu_memory ? device->specs.memory : settings->gpu_memory;
    gpu->memory = (struct memory){&gpu->runtime->store, device, budget};

    /* Emulated GPUs are dealt out among the NUMA nodes, as real ones usually are. */
    gpu->node = emulated
                    ? topology_node_of_seat(topology, index % topology->numa_nodes *
                                                          topology->seats / topology->numa_nodes)
                    : topology_node_of_pci(topology, device->specs.pci_id);
    if (!(gpu->feeder_rank = calloc((size_t)topology->seats, sizeof(int))))
        return out_of_memory();
    int neighbours = 0;
    for (int other = 1; other < device->index; other++)
        neighbours += gpu->runtime->gpus[other]->node == gpu->node;
    topology_rank_feeders(topology, gpu->node, neighbours, gpu->feeder_rank);
    return open_channels(gpu);
}

/* "cuda0", and "cuda0.1" when the same GPU is opened a second time. */
static void name_device(const yoke_runtime *runtime, struct device *device, int index) {
    int length = snprintf(device->name, sizeof device->name, "%s%d", device->backend->kind, index);
    int namesakes = 0;
    for (int other = 1; other < device->index; other++) {
        const char *name = runtime->gpus[other]->device.name;
        namesakes +=
            strcspn(name, ".") == (size_t)length && !strncmp(name, device->name, (size_t)length);
    }
    if (namesakes > 0)
        snprintf(device->name + length, sizeof device->name - (size_t)length, ".%d", namesakes);
}

static yoke_status add_gpu(yoke_runtime *runtime, const struct backend *backend, int index) {
    int count = runtime->device_count;
    if (count == MAX_DEVICES)
        return yoke_fail(YOKE_INVALID, "more than %d GPUs", MAX_DEVICES - 1);
    struct gpu *gpu = allocate_aligned(sizeof *gpu);
    if (!gpu)
        return out_of_memory();
    gpu->runtime = runtime;
    gpu->device.index = count;
    gpu->device.backend = backend;
    name_device(runtime, &gpu->device, index);
    yoke_status status = gpu_open(gpu, index);
    if (status != YOKE_OK) {
        status = yoke_fail(status, "%s does not start: %s", gpu->device.name, yoke_error());
        gpu_close(gpu);
        return status;
    }
    runtime->gpus[count] = gpu;
    runtime->device_count++;
    scheduler_set_devices(&runtime->scheduler, count + 1, runtime->cuda == CUDA_STARTING);
    return YOKE_OK;
}

/* One GPU that does not start is no reason to leave the others out. */
static yoke_status add_cuda(yoke_runtime *runtime, int which) {
    const struct backend *backend;
    int count;
    YOKE_TRY(cuda_load(&backend, &count));
    if (which >= count)
        return yoke_fail(YOKE_NO_DEVICE, "there is no cuda%d: CUDA sees %d GPU%s", which, count,
                         count == 1 ? "" : "s");
    yoke_status worst = YOKE_OK;
    for (int index = 0; index < count; index++) {
        yoke_status status =
            which == index || which == EVERY_CUDA ? add_gpu(runtime, backend, index) : YOKE_OK;
        worst = status == YOKE_OK ? worst : status;
    }
    return worst;
}

/* The GPUs are already in use. Loading stalls their launches, so unless someone is waiting for it,
 * it is put off while they have work. */
static void warm_up(yoke_runtime *runtime) {
    for (int index = 1; index < runtime->device_count; index++) {
        const struct gpu *gpu = runtime->gpus[index];
        bool more = gpu->device.backend->warm_up;
        for (int stage = 0; more && !runtime->closing; stage++) {
            for (int quiet = 0; quiet < QUIET_MS && !runtime->awaited && !runtime->closing;) {
                nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
                quiet = gpu->active ? 0 : quiet + 1;
            }
            more = !runtime->closing && gpu->device.backend->warm_up(gpu->device.unit, stage);
        }
    }
}

static void settle(yoke_runtime *runtime, yoke_status status) {
    if (status != YOKE_OK)
        snprintf(runtime->why_no_cuda, sizeof runtime->why_no_cuda, "%s", yoke_error());
    scheduler_set_devices(&runtime->scheduler, runtime->device_count, false);
    runtime->cuda = CUDA_SETTLED;
    pthread_cond_broadcast(&runtime->settled);
}

static void *start_cuda(void *arg) {
    yoke_runtime *runtime = arg;
    yoke_status status = add_cuda(runtime, EVERY_CUDA);
    scheduler_set_devices(&runtime->scheduler, runtime->device_count, false);
    warm_up(runtime);
    pthread_mutex_lock(&runtime->start_lock);
    settle(runtime, status);
    pthread_mutex_unlock(&runtime->start_lock);
    return NULL;
}

void devices_note_forgone(yoke_runtime *runtime, double seconds) {
    pthread_mutex_lock(&runtime->start_lock);
    runtime->forgone += seconds;
    if (runtime->cuda == CUDA_DORMANT && runtime->forgone >= CUDA_START_SECONDS) {
        runtime->cuda = CUDA_STARTING;
        scheduler_set_devices(&runtime->scheduler, runtime->device_count, true);
        yoke_status status = start_thread(&runtime->starter, start_cuda, runtime);
        runtime->has_starter = status == YOKE_OK;
        if (status != YOKE_OK)
            settle(runtime, status);
    }
    pthread_mutex_unlock(&runtime->start_lock);
}

void yoke_start_devices(yoke_runtime *runtime) {
    devices_note_forgone(runtime, CUDA_START_SECONDS);
}

void yoke_wait_devices(yoke_runtime *runtime) {
    runtime->awaited = true;
    yoke_start_devices(runtime);
    pthread_mutex_lock(&runtime->start_lock);
    while (runtime->cuda != CUDA_SETTLED)
        pthread_cond_wait(&runtime->settled, &runtime->start_lock);
    pthread_mutex_unlock(&runtime->start_lock);
}

const char *yoke_why_no_cuda(yoke_runtime *runtime) {
    if (runtime->cuda != CUDA_SETTLED)
        return runtime->cuda == CUDA_DORMANT ? "no job has needed CUDA yet"
               : runtime->device_count > 1   ? NULL
                                             : "CUDA is starting";
    return *runtime->why_no_cuda ? runtime->why_no_cuda : NULL;
}

yoke_status devices_open(yoke_runtime *runtime) {
    const struct settings *settings = &runtime->settings;
    struct device *cores = &runtime->cores;
    *cores = (struct device){.index = CORES, .name = "cpu", .backend = &cpu_backend};
    YOKE_TRY(cpu_backend.open(&(struct unit_options){0}, &cores->unit, &cores->specs));
    runtime->device_count = 1;
    scheduler_set_devices(&runtime->scheduler, 1, false);
    if (!settings->devices_named)
        return YOKE_OK;

    int emulated = 0;
    for (int i = 0; i < settings->gpu_count; i++) {
        bool is_emu = settings->gpus[i] == EMULATED;
        yoke_status status = is_emu ? add_gpu(runtime, &emu_backend, emulated++)
                                    : add_cuda(runtime, settings->gpus[i]);
        if (status != YOKE_OK)
            return is_emu ? status : yoke_fail(status, "cuda: %s", yoke_error());
    }
    if (emulated == settings->gpu_count)
        snprintf(runtime->why_no_cuda, sizeof runtime->why_no_cuda,
                 "cuda is not among the devices");
    runtime->awaited = true;
    warm_up(runtime);
    runtime->cuda = CUDA_SETTLED;
    return YOKE_OK;
}

void devices_close(yoke_runtime *runtime) {
    for (int index = 1; index < runtime->device_count; index++)
        gpu_close(runtime->gpus[index]);
    if (runtime->cores.unit)
        cpu_backend.close(runtime->cores.unit);
}

yoke_status yoke_pin(yoke_runtime *runtime, const void *memory, size_t bytes) {
    yoke_wait_devices(runtime);
    for (int index = 1; bytes > 0 && index < runtime->device_count; index++) {
        const struct device *device = &runtime->gpus[index]->device;
        yoke_status status =
            device->failed ? YOKE_OK : device->backend->pin(device->unit, memory, bytes);
        if (status != YOKE_OK) {
            yoke_unpin(runtime, memory);
            return status;
        }
    }
    return YOKE_OK;
}

void yoke_unpin(yoke_runtime *runtime, const void *memory) {
    for (int index = 1; index < runtime->device_count; index++) {
        const struct device *device = &runtime->gpus[index]->device;
        device->backend->unpin(device->unit, memory);
    }
}
