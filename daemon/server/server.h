/* The unprivileged process that answers HTTP. */
#pragma once

/* For ROLE_SERVER. Returns its exit status. */
int server_main(void);
