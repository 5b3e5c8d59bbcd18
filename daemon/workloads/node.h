/* What this host is called. */
#pragma once

#define NODE_NAME_SIZE 254 /* Kubernetes allows a whole DNS name. */

/* $VECMOND_NODE_NAME, since a pod has a host name of its own; else the kernel's. Raw bytes. */
void node_name(char name[static NODE_NAME_SIZE]);
