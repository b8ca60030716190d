app: main.o kernel.o
	hipcc $^ -o $@

main.o: main.cpp
	$(HIP_PATH)/bin/hipcc -x c++ -c $<

kernel.o: kernel.cu
	hipcc -MMD -MP --offload-arch=gfx942 --offload-arch=gfx1100 -c $<

-include kernel.d
