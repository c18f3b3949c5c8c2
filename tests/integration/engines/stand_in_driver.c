/* Stands in for both libraries of NVIDIA's driver. A process that opens the "GPU" writes its number to USER_FILE.
   Built with -DVERSION, -DCUDA, -DNAME, -DSM, -DCOUNT, -DLISTS, -DMEMORY and -DUSER_FILE. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, NOT_SUPPORTED = 3, TOO_SMALL = 7, NO_DEVICE = 100 };

static int user(void) {
    int pid = 0;
    FILE *file = fopen(USER_FILE, "r");
    if (!file) return 0;
    if (fscanf(file, "%d", &pid) != 1) pid = 0;
    fclose(file);
    return pid && kill(pid, 0) == 0 ? pid : 0;
}

int nvmlInitWithFlags(int flags) { return OK; }
int nvmlInit_v2(void) { return OK; }
int nvmlShutdown(void) { return OK; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return strncpy(text, VERSION, size), OK; }
int nvmlSystemGetCudaDriverVersion(int *version) { return *version = CUDA * 1000, OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = COUNT, OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = (void *)1, OK; }
int nvmlDeviceGetName(void *device, char *text, unsigned size) { return strncpy(text, NAME, size), OK; }
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) {
    return *major = SM / 10, *minor = SM % 10, OK;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long *total_free_used) {
    return total_free_used[2] = user() ? 300000000 : 100000000, MEMORY ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, unsigned *first_pid) {
    if (!LISTS) return NOT_SUPPORTED;
    int pid = user();
    *count = pid != 0;
    if (pid && !first_pid) return TOO_SMALL;
    if (pid) *first_pid = pid;
    return OK;
}

int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? NO_DEVICE : OK;
}
int cuGetErrorName(int code, const char **name) { return *name = "CUDA_ERROR_NO_DEVICE", OK; }
int cuDeviceGet(int *device, int index) { return *device = 0, OK; }
int cuDevicePrimaryCtxRetain(void **context, int device) {
    FILE *file = fopen(USER_FILE, "w");
    fprintf(file, "%d", getpid());
    return fclose(file);
}

/* NVIDIA's plugin for ONNX Runtime imports these, and cannot be loaded without them. */
#define REFUSES(name) int name(void) { return NO_DEVICE; }
REFUSES(cuCtxCreate_v4) REFUSES(cuCtxDestroy_v2) REFUSES(cuCtxGetCurrent) REFUSES(cuCtxSetCurrent)
REFUSES(cuCtxPopCurrent_v2) REFUSES(cuCtxPushCurrent_v2) REFUSES(cuStreamGetCtx) REFUSES(cuGetErrorString)
REFUSES(cuImportExternalMemory) REFUSES(cuDestroyExternalMemory) REFUSES(cuExternalMemoryGetMappedBuffer)
REFUSES(cuImportExternalSemaphore) REFUSES(cuDestroyExternalSemaphore)
REFUSES(cuSignalExternalSemaphoresAsync) REFUSES(cuWaitExternalSemaphoresAsync)
const char *nvmlErrorString(int code) { return "refused by the stand-in"; }
