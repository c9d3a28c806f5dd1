// Four matrices of biases, and then four for each quad of features: pack_head(), in codegen/pyramid.h.
layout(std140) uniform Page_${I} { mat4 head_${I}[${HEAD_MATRICES}]; };
