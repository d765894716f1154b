// Stands in for ROCm's header, for code that includes it and uses only the compiler's own __bf16.
#pragma once
