/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"

/* The devices of a type, in a list that the caller clears. */
cl_int platform_devices(cl_device_type type, DeviceList *list);
