// A stand-in for NVIDIA's libraries. It has one card, whose memory is the host's and whose kernels do nothing.
// stand_in.py adds every other function that ONNX Runtime names, as one that only reports success.

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_CONFIGURATION = 9, INVALID_DEVICE = 101 };
enum { TO_CARD = 1, FROM_CARD = 2, HEADER = 4096 };

// stand_in.py reads and writes these.
int64_t launches, uploads, bytes_uploaded, downloads, synchronisations, callbacks, allocations;
int64_t free_bytes = 80LL << 30;

typedef struct { unsigned x, y, z; } Dim3;

// The start of cudaDeviceProp, as CUDA 13 lays it out.
typedef struct {
    char name[256], identifiers[28];
    size_t memory, shared_memory_per_block;
    int registers_per_block, warp_size;
    size_t pitch;
    int threads_per_block, block[3], grid[3];
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
    int multiprocessors;
} Properties;

static __thread int last_error;

int cudaGetLastError(void) {
    int error = last_error;
    last_error = SUCCESS;
    return error;
}

const char* cudaGetErrorString(int error) {
    return error == OUT_OF_MEMORY ? "out of memory"
         : error == INVALID_DEVICE ? "invalid device ordinal"
         : "invalid configuration argument";
}

const char* cudaGetErrorName(int error) { return cudaGetErrorString(error); }
int cudaGetDeviceCount(int* count) { *count = 1; return SUCCESS; }
int cudaGetDevice(int* number) { *number = 0; return SUCCESS; }
int cudaSetDevice(int number) { return number ? INVALID_DEVICE : SUCCESS; }
size_t cudnnGetVersion(void) { return 91000; }

int cudaGetDeviceProperties(Properties* properties, int number) {
    *properties = (Properties){
        .name = "Stand-in", .memory = free_bytes, .shared_memory_per_block = 48 << 10, .warp_size = 32,
        .threads_per_block = 1024, .block = {1024, 1024, 64}, .grid = {INT32_MAX, 65535, 65535},
        .major = 9, .multiprocessors = 132,
    };
    return cudaSetDevice(number);
}

// Memory. Pages that nothing writes to cost the host nothing.

int cudaMalloc(char** address, size_t size) {
    if ((int64_t)size > free_bytes) return OUT_OF_MEMORY;
    char* block = mmap(NULL, HEADER + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block == MAP_FAILED) return OUT_OF_MEMORY;
    *(size_t*)block = size;
    *address = block + HEADER;
    free_bytes -= size;
    allocations++;
    return SUCCESS;
}

int cudaFree(char* address) {
    if (!address) return SUCCESS;
    size_t size = *(size_t*)(address - HEADER);
    free_bytes += size;
    synchronisations++;
    return munmap(address - HEADER, HEADER + size);
}

int cudaMallocHost(void** address, size_t size) { return posix_memalign(address, HEADER, size); }
int cudaFreeHost(void* address) { free(address); return SUCCESS; }

int cudaMemcpyAsync(void* target, const void* source, size_t size, int direction) {
    (void)source;
    if (direction == TO_CARD) {
        uploads++;
        bytes_uploaded += size;
    } else if (direction == FROM_CARD) {
        downloads++;
        memset(target, 0, size);
    } else {
        launches++;
    }
    return SUCCESS;
}

int cudaMemcpy(void* target, const void* source, size_t size, int direction) {
    return cudaMemcpyAsync(target, source, size, direction);
}

// Streams and handles, which only have to differ from each other.

static int new_handle(void** handle) {
    static intptr_t count;
    *handle = (void*)(++count * HEADER);
    return SUCCESS;
}

int cudaStreamCreateWithFlags(void** stream) { return new_handle(stream); }
int cublasCreate_v2(void** handle) { return new_handle(handle); }
int cudnnCreate(void** handle) { return new_handle(handle); }
int cudaStreamSynchronize(void) { synchronisations++; return SUCCESS; }
int cudaDeviceSynchronize(void) { synchronisations++; return SUCCESS; }

int cudaLaunchHostFunc(void* stream, void (*function)(void*), void* argument) {
    (void)stream;
    callbacks++;
    function(argument);
    return SUCCESS;
}

// Kernels. A count that has overflowed shows as a grid that no card would take.

int __cudaPushCallConfiguration(Dim3 grid) {
    if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
        last_error = INVALID_CONFIGURATION;
    launches++;
    return SUCCESS;
}

#define LAUNCHES(name) int name(void) { launches++; return SUCCESS; }
LAUNCHES(cudaMemsetAsync)
LAUNCHES(cublasGemmEx)
LAUNCHES(cublasGemmBatchedEx)
LAUNCHES(cublasGemmStridedBatchedEx)
LAUNCHES(cudnnReduceTensor)
LAUNCHES(cudnnSoftmaxForward)
