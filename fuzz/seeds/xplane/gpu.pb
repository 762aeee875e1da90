
œ/device:GPU:0ÌStream #14(Compute)ˆ'"€‡§€ÚÄ	""8"€è’&€ÚÄ	""8"€Éþ=€ÚÄ	""8"€ªêU€ÚÄ	""8"€‹Öm€ÚÄ	""8"€ìÁ…€ÚÄ	""8"€ˆÞ¾À¨¥"8"
gemm"correlation_id"kernel_details"
grid:1,1,1"ncclDevKernel_AllReduce"	MemcpyH2D"memcpy_details"	size:64*
gemm*correlation_id*kernel_details*
grid:1,1,1*ncclDevKernel_AllReduce*	MemcpyH2D*memcpy_details*	size:64