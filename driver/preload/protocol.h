/* What `copylift cc` and the library that it preloads into the compiler agree on. */
#pragma once

/* Holds copylift's process id, then one " DEVICE:INODE:DESCRIPTOR:INODE" for each rewritten file: the original's
 * identity, copylift's descriptor of the new text, and that text's inode. */
#define OVERLAY_VARIABLE "COPYLIFT_OVERLAY"

/* The library changes the new text's mode when it is opened, which tells copylift that it was compiled. */
enum { OVERLAY_UNREAD_MODE = 0600, OVERLAY_READ_MODE = 0400 };
