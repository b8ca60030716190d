"""The express path: a short kernel's usual route from entry to end, as straight code for whole workgroups.

In a kernel that does little for each work-item, most of the time would go to starting waves, computing addresses and
passing registers between blocks. On this path there is no wave state. Work-item ids are known up to a number for each
wave, so addresses and range tests become a few scalar operations for the whole wave. Every assumption is checked before
a wave's first store, and a wave that breaks one is run afresh in the ordinary way.
"""
