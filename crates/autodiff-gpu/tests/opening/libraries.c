/* Stands in for the driver, cuBLAS, and with VERSION defined for NVRTC, as far as opening a device and one copy need them. The environment
   has the GPU's compute capability, the driver's version of CUDA, and whether there are memory pools. */

#include <stdlib.h>
#include <string.h>

#define SETTING(name) atoi(getenv(name))
#define SUCCEEDS(name) int name() { return 0; }

#ifdef VERSION

int nvrtcVersion(int *major, int *minor) { *major = VERSION, *minor = 4; return 0; }
SUCCEEDS(nvrtcCreateProgram) SUCCEEDS(nvrtcDestroyProgram)

int nvrtcCompileProgram(void *program, int count, const char **options) {
    int architecture = atoi(strchr(options[0], '_') + 1);
    if (count != 2 || strcmp(options[1], "--fmad=false")) abort();
    return (VERSION == 13 ? architecture >= 75 : architecture < 100) ? 0 : 5;
}

int nvrtcGetProgramLogSize(void *program, size_t *size) { *size = sizeof "no such architecture"; return 0; }
int nvrtcGetProgramLog(void *program, char *log) { strcpy(log, "no such architecture"); return 0; }
int nvrtcGetCUBINSize(void *program, size_t *size) { *size = 1; return 0; }
int nvrtcGetCUBIN(void *program, char *code) { *code = VERSION; return 0; }

#else

enum { MAJOR = 75, MINOR = 76, HAS_POOLS = 115, INVALID_IMAGE = 200, NOT_SUPPORTED = 801 };

SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolDestroy) SUCCEEDS(cublasSetStream_v2) SUCCEEDS(cublasDestroy_v2)

#define GIVES_HANDLE(name) int name(void **handle) { *handle = (void *)8; return 0; }
GIVES_HANDLE(cuDevicePrimaryCtxRetain) GIVES_HANDLE(cuCtxGetCurrent) GIVES_HANDLE(cuStreamCreate) GIVES_HANDLE(cuModuleGetFunction)
GIVES_HANDLE(cublasCreate_v2)

int cuGetErrorString(int error, const char **text) { *text = "refused"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device) { *device = 0; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "mock"); return 0; }
int cuDriverGetVersion(int *version) { *version = 1000 * SETTING("DRIVER"); return 0; }
int cublasGetVersion_v2(void *handle, int *version) { *version = 120400; return 0; }

int cuDeviceGetAttribute(int *value, int attribute) {
    *value = attribute == MAJOR ? SETTING("GPU") / 10 : attribute == MINOR ? SETTING("GPU") % 10 : attribute == HAS_POOLS ? SETTING("POOLS") : 1;
    return 0;
}

int cuModuleLoadData(void **module, const char *code) { *module = (void *)8; return *code > SETTING("DRIVER") ? INVALID_IMAGE : 0; }

/* The properties are the kinds of allocation and of handle, and then the location. */
int cuMemPoolCreate(void **pool, const int *properties) { *pool = (void *)8; return SETTING("POOLS") && properties[2] == 1 ? 0 : NOT_SUPPORTED; }
int cuMemAlloc_v2(void **address, size_t bytes) { *address = malloc(bytes); return 0; }
int cuMemFree_v2(void *address) { free(address); return 0; }
int cuMemAllocFromPoolAsync(void **address, size_t bytes) { return SETTING("POOLS") ? cuMemAlloc_v2(address, bytes) : NOT_SUPPORTED; }
int cuMemFreeAsync(void *address) { if (!SETTING("POOLS")) abort(); return cuMemFree_v2(address); }
int cuMemcpyHtoDAsync_v2(void *target, const void *source, size_t bytes) { memcpy(target, source, bytes); return 0; }
int cuMemcpyDtoHAsync_v2(void *target, const void *source, size_t bytes) { memcpy(target, source, bytes); return 0; }

#endif
