/* Written by mosquitto_passwd 2.0.11. */
#pragma once

#define PASSWORD_7 "pässword 7"
#define HASH_7                                                                                 \
    "$7$101$YH5LZcN2hgq2/x6l$DmUtMPcU++EaZzId6L96yx//19jz+EkN99lgFRP9fLrNVNjUaSP5rC3AGRVNSfH/" \
    "fvnzgQdgALqNc7vGtrvr2w=="
#define PASSWORD_6 "secret6"
#define HASH_6                  \
    "$6$C8Yh3AJV/tih1/1B$dh4m/" \
    "8vDU+9Q3FAD+nXsIL0649B4aYwobJ+Ptv7WSmTtOb3mHGGHuPzZ1LV2cStPSyTxBiBms3H+ZIVi8Z2fFg=="
