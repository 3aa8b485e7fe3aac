/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"

/* A program for the devices, which must be the context's; with none, for all of those. */
cl_program program_new(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                       cl_int *status);
/* Checks a list of devices that the application may leave empty. */
cl_int check_devices(const DeviceList *allowed, cl_uint n_devices, const cl_device_id *devices);
