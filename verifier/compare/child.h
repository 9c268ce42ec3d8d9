/* A child's end of the protocol. */
#pragma once

#include <jansson.h>

/* Takes the event, and returns when the parent says to go on. */
void child_tell(json_t *event);
json_t *child_receive_message(void);
_Noreturn void child_leave(int status);
