/* A child's part in launches that no host code makes: the original's plans them, and both run them. */
#pragma once

#include "verifier/compare/protocol.h"
#include "verifier/vendor.h"

_Noreturn void made_child_run(const SideSetup *setup, const DeviceUnit *unit, Strings with_launchers,
                              GridProgress *progress);
