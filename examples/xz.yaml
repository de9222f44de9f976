# The settings of xz's LZMA2 filter. See examples/xz.sh.
mode: [fast, normal]
mf: [hc3, hc4, bt2, bt3, bt4]
dict: {low: 4096, high: 4194304, log: true}
nice: {low: 4, high: 273, log: true}
depth: {low: 1, high: 200, log: true}
lc: {low: 0, high: 4}
pb: {low: 0, high: 4}
