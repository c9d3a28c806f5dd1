#!/bin/bash
# Makes the shipped calibrations again: make.sh UNSPECKLE FOLDER, where scenes.py has rendered into FOLDER.
set -euo pipefail
unspeckle=$1 renders=$2

calibrate() {
  "$unspeckle" calibrate "$renders/scene##.exr" --quiet --output "$(dirname "$0")/$1.txt" "${@:2}"
}

calibrate rt_hdr_alb_nrm --quality balanced
calibrate rt_hdr_alb_nrm_small --quality fast
calibrate rt_hdr_calb_cnrm --quality balanced --prefilter
calibrate rt_hdr_calb_cnrm_small --quality fast --prefilter
calibrate rt_hdr_calb_cnrm_large --quality high --prefilter
