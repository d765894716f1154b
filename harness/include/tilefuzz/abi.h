/* The boundary between tilefuzz and a target, in C. C++ targets use target.hpp, which is built on it.
 *
 * A target is three functions. Each is handed the host's functions and a `call` to pass back to them. Within one
 * version, tf_api only grows at its end, and its string-keyed functions only learn new words. docs/targets.md lists
 * the words. */
#ifndef TILEFUZZ_ABI_H_
#define TILEFUZZ_ABI_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TILEFUZZ_ABI_VERSION 1

typedef struct tf_call tf_call;

/* Element (matrix, row, col) is element matrix * matrix_stride + row * row_stride + col * col_stride from `data`.
 * A is M x K and B is K x N. Scales have a row for each block of A's rows, or of B's columns, and a column for each
 * block along K. A stride is 0 where the tensor is shared along that axis. */
typedef struct tf_tensor {
  void* data;       /* On the device. Null where the problem has no such operand. */
  const void* host; /* The same bytes on the host, for repacking. */
  uint64_t bytes;
  const char* type; /* "f16", "e4m3", ... */
  int64_t bits;     /* Of one element. */
  int64_t matrices, rows, cols;
  int64_t matrix_stride, row_stride, col_stride;
  int64_t block_rows, block_k; /* Scales only: how many share one. 0 stands for all of them. */
} tf_tensor;

/* With no extent at all, it calls a function of the target's host code. */
typedef struct tf_launch {
  const char* kernel;
  uint32_t grid[3];  /* In workgroups. */
  uint32_t block[3]; /* In threads. */
  uint32_t shared_bytes;
  const void* arguments; /* Laid out as the kernel's parameters are. */
  uint64_t argument_bytes;
} tf_launch;

/* For NVIDIA's GPUs from sm_90 on. Zeros are the defaults. */
typedef struct tf_launch_options {
  uint32_t cluster[3];        /* In workgroups. */
  uint32_t overlaps_previous; /* A programmatic dependent launch: it may start before the last one has ended. */
} tf_launch_options;

enum {
  TF_REFUSED = 1,    /* The kernel declines this case. Counted by reason; no finding. */
  TF_FAILED = 2,     /* The kernel or library reported an error on a case that it should handle. A finding. */
  TF_MISTAKE = 3,    /* The target itself is wrong. Stops the run. */
  TF_UNRUNNABLE = 4, /* This machine lacks something that the case needs. Counted by reason; no finding. */
  TF_UNCHECKED = 5   /* It ran, but nothing that is under test did. Counted by reason; no pass. */
};

/* A function that fails returns 0 or null. The host then knows why, and the target should return at once. */
typedef struct tf_api {
  uint64_t size; /* sizeof(tf_api), as the host was built. */
  void (*stop)(tf_call* call, int why, const char* message);

  /* In declare. */
  int (*declare)(tf_call* call, const char* what, const char* first, const char* second);

  /* In build and run: the value of a key, or of any expression over the keys. Texts last until the target returns. */
  int (*number)(tf_call* call, const char* expression, double* value);
  const char* (*text)(tf_call* call, const char* expression);

  /* In build. In run too, for the word "reproducer". */
  int (*code)(tf_call* call, const char* what, const char* name, const void* data, uint64_t bytes);

  /* In run. Buffers from `upload` and `workspace` are guarded as the operands are, and last for the case. */
  int (*tensor)(tf_call* call, const char* name, tf_tensor* tensor);
  void* (*upload)(tf_call* call, const char* name, const void* data, uint64_t bytes);
  void* (*workspace)(tf_call* call, uint64_t bytes);
  int (*launch)(tf_call* call, const tf_launch* launch);
  void* (*stream)(tf_call* call);                       /* Null is the default stream, not a failure. */
  void* (*symbol)(tf_call* call, const char* name);     /* From a declared library, or from the driver. */
  const char* (*note)(tf_call* call, const char* name); /* What build left under that name. */
  void (*preparing)(tf_call* call, int is_preparing);   /* Holds the watchdog off, for a JIT or autotuning. */
  void* (*upload_writable)(tf_call* call, const char* name, const void* data, uint64_t bytes);
  int (*launch_with)(tf_call* call, const tf_launch* launch, const tf_launch_options* options);
} tf_api;

typedef struct tf_target {
  uint64_t abi_version;
  void (*declare)(const tf_api* api, tf_call* call);
  void (*build)(const tf_api* api, tf_call* call); /* Null for a library target. */
  void (*run)(const tf_api* api, tf_call* call);
} tf_target;

/* What a target's shared library exports. */
__attribute__((visibility("default"))) const tf_target* tilefuzz_target(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif /* TILEFUZZ_ABI_H_ */
