// The tiled GEMM on RDNA's WMMA instructions.
#include "wmma_atom.h"

// It needs Atom.
#include "gemm.h"
