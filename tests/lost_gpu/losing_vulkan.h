// A libvulkan.so.1 that passes everything on to the real one, until it loses a device.
#pragma once

// The device that next submits or waits, after `calls` more have succeeded, is lost for good. A negative number loses
// none. The first is $LOSE_DEVICE_AFTER. The count of all calls is written to the file $COUNT_CALLS_INTO at exit.
void lose_device_after(int calls);
bool has_lost_device();  // since then
