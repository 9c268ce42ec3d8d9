#include "core/report.h"

const char *rung_name(Rung rung)
{
    static const char *const names[] = {[RUNG_NONE] = "none",
                                        [RUNG_REGISTER] = "register",
                                        [RUNG_ELEMENT] = "element",
                                        [RUNG_TILE] = "tile",
                                        [RUNG_TENSOR] = "tensor"};
    return names[rung];
}
