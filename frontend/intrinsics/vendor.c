#include "frontend/intrinsics/vendor.h"

#include "core/support/files.h"
#include "frontend/intrinsics/amd.h"
#include "frontend/intrinsics/atomics.h"
#include "frontend/intrinsics/barriers.h"
#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/matrix.h"
#include "frontend/lower/build.h"
#include "frontend/lower/byte_copies.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <string.h>

/* Its headers are system headers, but its accessors and number types are plain C++ that is worth reading. */
static bool is_pytorchs(Lowering *l, CXCursor definition)
{
    return cursor_in_namespace(l->parser, definition, "at c10 torch");
}

bool is_vendor_function(Lowering *l, CXCursor function)
{
    const CXCursor definition = clang_getCursorDefinition(function);
    if (!clang_Cursor_isNull(definition)) {
        const File *file = cursor_file(l->parser, definition);
        return !file || (!file->is_editable && !file->is_runtime && !is_pytorchs(l, definition));
    }
    /* clang declares a builtin at its first use. */
    return !cursor_is_users(l->parser, clang_getCanonicalCursor(function)) ||
           string_starts_with(cursor_name(l->parser, function), "__");
}

static bool has_prefix(const char *name, const char *prefixes)
{
    for (const char *at = prefixes; *at; at += *at == ' ') {
        const size_t length = strcspn(at, " ");
        if (strncmp(name, at, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static Span span_of(Lowering *l, const Call *call)
{
    return operand_span(l->parser, call->node);
}

Stmt *emit_barrier(Lowering *l, BarrierScope scope, int lanes, Span span)
{
    Stmt *barrier = emit(l, STMT_BARRIER, span);
    barrier->sync.scope = scope;
    barrier->sync.lanes = lanes;
    return barrier;
}

Place lower_barrier_call(Lowering *l, const Call *call, BarrierScope scope, int lanes)
{
    const Exprs values = lower_values(l, call->arguments);
    const Type *type = node_type(l->parser, call->node);
    Stmt *barrier = emit_barrier(l, scope, lanes, span_of(l, call));
    if (type->kind == TYPE_VOID)
        return place_void(l);
    barrier->value = values.count == 1 ? values.items[0] : expr_pure(l, type, values.items, values.count);
    const size_t shuffled = string_ends_with(call->name, "_sync"); /* a mask comes first */
    if (has_prefix(call->name, "__shfl shfl __builtin_amdgcn_readfirstlane") && shuffled < values.count &&
        values.items[shuffled]->type == type && type->kind == TYPE_INTEGER)
        barrier->source = values.items[shuffled];
    return place_of_value(result_of(l, barrier, type));
}

static bool takes_only_values(Lowering *l, const Call *call)
{
    VEC_FOR (argument, call->arguments)
        if (node_type(l->parser, argument)->holds_pointer)
            return false;
    return true;
}

static bool lower_synchronisation(Lowering *l, const Call *call, Place *result)
{
    const char *name = call->name;
    int64_t mask;
    if (word_in(name, "__syncthreads __syncthreads_count __syncthreads_and __syncthreads_or"))
        *result = lower_barrier_call(l, call, BARRIER_BLOCK, 0);
    else if (word_in(name, "__syncwarp")) {
        const bool is_full = call->arguments.count == 1 && node_evaluate(call->arguments.items[0], &mask) &&
                             (uint32_t)mask == UINT32_MAX;
        *result = lower_barrier_call(l, call, BARRIER_WARP, is_full && !l->parser->unit->is_hip ? 32 : 0);
    } else if (has_prefix(name, "__threadfence"))
        *result = lower_barrier_call(l, call, BARRIER_FENCE, 0);
    else if (has_prefix(name, "__builtin_amdgcn_mfma __builtin_amdgcn_smfmac __builtin_amdgcn_wmma "
                              "__builtin_amdgcn_swmmac")) {
        *result = lower_barrier_call(l, call, BARRIER_EXCHANGE, 0);
        VEC_LAST(l->block->children)->multiplies_matrices = true;
    } else if ((has_prefix(name,
                           "__shfl __ballot __match_ __reduce_ __builtin_amdgcn_permlane "
                           "__builtin_amdgcn_readfirstlane __builtin_amdgcn_readlane __builtin_amdgcn_ds_bpermute "
                           "__builtin_amdgcn_ds_swizzle __builtin_amdgcn_ballot") ||
                word_in(name, "__any __all __any_sync __all_sync __uni_sync")) &&
               takes_only_values(l, call))
        *result = lower_barrier_call(l, call, BARRIER_EXCHANGE, 0);
    else
        return false;
    return true;
}

static bool first_is_pointer(Lowering *l, const Call *call)
{
    return call->arguments.count && node_type(l->parser, call->arguments.items[0])->kind == TYPE_POINTER;
}

static Place lower_atomic(Lowering *l, const Call *call)
{
    const Exprs values = lower_values(l, call->arguments);
    Stmt *atomic = emit(l, STMT_ATOMIC, span_of(l, call));
    atomic->address = values.items[0];
    atomic->access.type = atomic->address->type->element;
    atomic->access.is_exchange = string_starts_with(call->name, "atomicExch");
    atomic->access.alignment = atomic->access.type->alignment;
    atomic->value =
        values.count == 2 ? values.items[1] : expr_pure(l, atomic->access.type, values.items + 1, values.count - 1);
    const Type *type = node_type(l->parser, call->node);
    return l->unused == call->node || type->kind == TYPE_VOID ? place_void(l)
                                                              : place_of_value(result_of(l, atomic, type));
}

static Place lower_hinted_load(Lowering *l, const Call *call)
{
    Place place = place_in_memory(lower_value(l, call->arguments.items[0]));
    place.node = call->node;
    /* These two exist to see what others have written. */
    place.is_volatile = word_in(call->name, "__ldcv __ldcg");
    Expr *value = place_read(l, place);
    VEC_LAST(l->block->children)->access.pointer_span = node_span(l->parser, call->arguments.items[0]);
    return place_of_value(value);
}

static bool lower_memory_access(Lowering *l, const Call *call, Place *result)
{
    const size_t count = call->arguments.count;
    if (!first_is_pointer(l, call))
        return false;
    if (has_prefix(call->name, "atomic") && count > 1) {
        *result = lower_atomic(l, call);
    } else if (word_in(call->name, "__builtin_nontemporal_load __ldg __ldca __ldcs __ldlu __ldcg __ldcv") &&
               count == 1) {
        *result = lower_hinted_load(l, call);
    } else if (word_in(call->name, "__stcs __stcg __stwb __stwt") && count == 2) {
        const Exprs values = lower_values(l, call->arguments);
        place_write(l, place_in_memory(values.items[0]), values.items[1], span_of(l, call));
        *result = place_void(l);
    } else {
        return false;
    }
    return true;
}

static const char *literal_text(Lowering *l, const Call *call, const Expr *literal, Exprs parts)
{
    /* Neither an assignment nor a constructor's call has text that stands for the value alone. */
    if (!call->callee || string_equal(call->name, "operator=")) {
        const Expr *part = parts.count == 1 ? parts.items[0] : NULL;
        return part && part->text && part->call == literal->call && part->kind != EXPR_CAST
                   ? string_format(l->arena, "((%s)%s)", literal->type->spelling, part->text)
                   : NULL;
    }
    const Span span = span_of(l, call);
    if (!span.exact)
        return string_equal(call->name, "__builtin_inff") ? "INFINITY" : NULL;
    return string_format(l->arena, has_prefix(call->name, "operator") ? "(%s)" : "%s", span_text(l->arena, span));
}

/* A vector or a small floating-point value from its parts, or a limit such as infinity. */
static Expr *assemble(Lowering *l, const Call *call, const Type *type, Exprs parts, bool keeps_zero)
{
    bool is_constant = parts.count > 0 || type->kind == TYPE_FLOAT, is_zero = keeps_zero && parts.count;
    VEC_FOR (part, parts) {
        is_constant = is_constant && expr_is_constant(part) && !part->constants;
        is_zero = is_zero && expr_is_zero(part);
    }
    if (is_constant && !type_is_integral(type)) {
        Expr *literal = expr_literal(l, type, is_zero);
        literal->text = literal_text(l, call, literal, parts);
        literal->is_implicit = is_zero && parts.count == 1 && (!call->callee || string_equal(call->name, "operator="));
        return literal;
    }
    const Cursors fields = record_fields(l->parser, type);
    bool is_by_field = fields.count && fields.count == parts.count;
    for (size_t i = 0; is_by_field && i < fields.count; i++)
        is_by_field = type_of(l->parser, clang_getCursorType(fields.items[i])) == parts.items[i]->type;
    if (!is_by_field || !(has_prefix(call->name, "make_") || string_equal(call->name, "dim3")))
        return expr_pure(l, type, parts.items, parts.count);
    Expr *record = expr_zero(l, type);
    for (size_t i = 0; i < fields.count; i++)
        record = expr_insert(l, record, clang_Cursor_getOffsetOfField(fields.items[i]) / 8,
                             string_copy(l->arena, cursor_name(l->parser, fields.items[i])), parts.items[i]);
    return record;
}

/* The low 24 bits of an operand of __mul24 or __umul24, extended to 32. */
static Expr *low_24_bits(Lowering *l, Expr *value)
{
    const Type *type = value->type, *word = type_integer(l->parser, 4, false);
    if (!type->is_signed)
        return expr_binary(l, OP_BIT_AND, value, expr_integer(l, word, 0xffffff));
    Expr *raised =
        expr_convert(l, expr_binary(l, OP_SHL, expr_convert(l, value, word), expr_integer(l, word, 8)), type);
    return expr_convert(l, expr_binary(l, OP_SHR, raised, expr_integer(l, word, 8)), word);
}

/* What these return depends on which threads have run how far. */
static Place lower_timing(Lowering *l, const Call *call)
{
    Variable *result = variable_new(l, NULL, node_type(l->parser, call->node));
    Opaque opaque = {
        .kind = OPAQUE_CALL, .what = string_format(l->arena, "call to '%s'", call->name), .is_observable = true};
    VEC_PUSH(l->arena, opaque.clobbers, result);
    emit_opaque(l, &opaque, span_of(l, call));
    return place_of_value(expr_variable(l, result));
}

static bool lower_arithmetic(Lowering *l, const Call *call, Place *result)
{
    const Type *type = node_type(l->parser, call->node);
    const bool is_min = word_in(call->name, "min umin llmin ullmin"),
               is_max = word_in(call->name, "max umax llmax ullmax");
    if ((is_min || is_max) && call->arguments.count == 2 && type->kind != TYPE_RECORD && takes_only_values(l, call)) {
        const Exprs values = lower_values(l, call->arguments);
        *result = place_of_value(
            type->kind == TYPE_INTEGER
                ? expr_binary(l, is_min ? OP_MIN : OP_MAX, expr_convert(l, values.items[0], type), values.items[1])
                : expr_pure(l, type, values.items, 2));
    } else if (word_in(call->name, "__mul24 __umul24") && call->arguments.count == 2) {
        const Exprs values = lower_values(l, call->arguments);
        Expr *left = low_24_bits(l, expr_convert(l, values.items[0], type));
        Expr *product = expr_binary(l, OP_MUL, left, low_24_bits(l, expr_convert(l, values.items[1], type)));
        *result = place_of_value(expr_convert(l, product, type));
    } else if ((has_prefix(call->name, "__cvta_") ||
                word_in(call->name, "__nvvm_get_smem_pointer __builtin_assume_aligned __builtin_expect")) &&
               call->arguments.count) {
        *result = place_of_value(expr_convert(l, lower_values(l, call->arguments).items[0], type));
    } else if (string_equal(call->name, "__builtin_addressof") && call->arguments.count == 1) {
        *result = place_of_value(expr_convert(l, place_address(l, lower_place(l, call->arguments.items[0])), type));
    } else if (word_in(call->name, "clock clock64 __clock __clock64 wall_clock64 __activemask") ||
               has_prefix(call->name, "__nvvm_read_ptx_sreg_clock __nvvm_read_ptx_sreg_globaltimer")) {
        *result = lower_timing(l, call);
    } else if (word_in(call->name,
                       "__nanosleep __builtin_assume __prof_trigger __lane_id "
                       "__builtin_amdgcn_sched_barrier __builtin_amdgcn_sched_group_barrier __builtin_amdgcn_s_setprio "
                       "__builtin_amdgcn_iglp_opt") ||
               has_prefix(call->name, "__nvvm_read_ptx_sreg __isGlobal __isShared __isConstant __isLocal")) {
        lower_values(l, call->arguments);
        *result = type->kind == TYPE_VOID
                      ? place_void(l)
                      : place_of_value(emit_temporary(l, expr_new(l, EXPR_UNKNOWN, type), span_of(l, call)));
    } else {
        return false;
    }
    return true;
}

/* Whether the function is declared in one of the vendor's headers of arithmetic, which keep no state. */
static bool is_arithmetic(Lowering *l, const Call *call)
{
    static const char headers[] =
        "__clang_cuda_math __clang_cuda_math_forward_declares __clang_cuda_cmath __clang_cuda_device_functions "
        "__clang_cuda_libdevice_declares copylift_prelude cuda_fp16 cuda_bf16 cuda_fp8 cuda_fp6 cuda_fp4 small_floats "
        "vector_functions vector_types math math_functions mathcalls cmath limits std_abs cuComplex sm_61_intrinsics "
        "device_functions device_double_functions numeric_limits __clang_hip_math __clang_hip_cmath "
        "__clang_hip_libdevice_declares amd_hip_vector_types amd_hip_fp16 amd_hip_bf16 amd_hip_bfloat16 amd_hip_fp8 "
        "hip_bf16 hip_bfloat16 amd_hip_complex amd_math_functions algorithm complex";
    /* libcu++ and Thrust spread theirs over many files. */
    static const char folders[] = "__complex complex __cmath __limits";
    if (has_prefix(
            call->name,
            "__funnelshift __builtin_huge __builtin_inf __builtin_nan __builtin_clz __builtin_ctz "
            "__builtin_popcount __builtin_fabs __builtin_amdgcn_fdot __builtin_amdgcn_sdot "
            "__builtin_amdgcn_udot __builtin_amdgcn_rcp __builtin_amdgcn_rsq "
            "__builtin_fma __popc __ffs __clz __brev __byte_perm __mulhi __umulhi __mul64hi "
            "__umul64hi __float_as_ __int_as_ __uint_as_ __double_as_ __longlong_as_ __float2int "
            "__float2uint __int2float __uint2float amd_mixed_dot __fns __nv_bswap __builtin_bswap "
            "__builtin_exp2 __builtin_expf __builtin_log __builtin_sqrt __builtin_fmin __builtin_fmax __builtin_isnan "
            "__builtin_isinf "
            "__builtin_amdgcn_exp2 __builtin_amdgcn_log __is_constant_evaluated __builtin_is_constant_evaluated"))
        return true;
    const File *file = cursor_file(l->parser, call->function);
    if (!file || file->is_editable || strstr(call->name, "Atomic") ||
        has_prefix(call->name, "__nvvm __builtin __syncthreads __barrier __shfl __ld __st atomic"))
        return false;
    /* A function that gives nothing and takes no pointer is called for some other effect. */
    if (node_type(l->parser, call->node)->kind == TYPE_VOID && takes_only_values(l, call) &&
        !has_prefix(call->name, "operator"))
        return false;
    const char *name = path_name(file->path);
    return word_in(string_slice(l->parser->scratch, name, strcspn(name, ".")), headers) ||
           word_in(path_name(path_directory(l->parser->scratch, file->path)), folders);
}

static bool changes_argument(const Call *call, size_t index)
{
    const CXType type = clang_getCanonicalType(clang_getArgType(clang_getCursorType(call->function), (unsigned)index));
    return type.kind == CXType_LValueReference && !clang_isConstQualifiedType(clang_getPointeeType(type));
}

/* `a += b` and `a = 1.0f` on the vendor's small floating-point types. */
static Place lower_update(Lowering *l, const Call *call)
{
    Nodes others = call->arguments;
    if (!call->is_method)
        others = (Nodes){.items = others.items + 1, .count = others.count - 1};
    Exprs values = lower_values(l, others);
    const BlockPosition mark = mark_here(l);
    Place target = call->is_method ? lower_object(l, call->object) : lower_place(l, call->arguments.items[0]);
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = value_at(l, values.items[i], mark);
    const bool replaces = string_equal(call->name, "operator=");
    if (!replaces)
        VEC_PUSH(l->parser->scratch, values, place_read(l, target));
    place_write(l, target, assemble(l, call, target.type, values, replaces), span_of(l, call));
    return is_reference_type(clang_getCursorResultType(call->function))
               ? target
               : place_unknown(l, node_type(l->parser, call->node));
}

static Place lower_pure_call(Lowering *l, const Call *call, const Place *self)
{
    bool changes_others = !takes_only_values(l, call);
    for (size_t i = 1; i < call->arguments.count; i++)
        changes_others = changes_others || changes_argument(call, i);
    const bool changes_first =
        call->is_method ? !clang_CXXMethod_isConst(call->function) : call->arguments.count && changes_argument(call, 0);
    if (changes_others || (changes_first && !has_prefix(call->name, "operator")))
        return lower_opaque_call(l, call, self, false);
    if (changes_first && call->function.kind != CXCursor_ConversionFunction)
        return lower_update(l, call);
    Expr *object = call->is_method ? place_read(l, lower_object(l, call->object)) : NULL;
    Exprs values = lower_values(l, call->arguments);
    if (object)
        VEC_PUSH(l->parser->scratch, values, object);
    const Type *type = self ? self->type : node_type(l->parser, call->node);
    const bool keeps_zero =
        self ||
        has_prefix(call->name, "make_ __float2half __floats2half __float2bfloat __floats2bfloat __int2half "
                               "__int2bfloat __double2half __double2bfloat __ushort_as_ __short_as_ __half2half2");
    Expr *value = assemble(l, call, type, values, keeps_zero);
    if (value->kind == EXPR_PURE && call->callee && !call->is_method)
        value->constants = constants_in(l, call->callee);
    if (self)
        place_write(l, *self, value, span_of(l, call));
    return self ? place_void(l) : place_of_value(value);
}

static Opaque *last_opaque(Lowering *l)
{
    return (Opaque *)VEC_LAST(l->block->children)->opaque;
}

/* Functions that reach only what their arguments point to. */
static bool lower_confined_call(Lowering *l, const Call *call, const Place *self, Place *result)
{
    const bool is_texture = has_prefix(call->name, "tex1D tex2D tex3D texCubemap");
    const bool is_print = word_in(call->name, "printf");
    if (!is_texture && !is_print && !cursor_in_namespace(l->parser, call->function, "wmma") &&
        !word_in(call->name, "memcpy memset __builtin_memcpy __builtin_memset") &&
        !has_prefix(call->name, "curand skipahead"))
        return false;
    *result = lower_opaque_call(l, call, self, false);
    Opaque *opaque = last_opaque(l);
    if (is_texture)
        opaque->kind = OPAQUE_TEXTURE;
    VEC_LAST(l->block->children)->multiplies_matrices = word_in(call->name, "mma_sync bmma_sync");
    opaque->copies_bytes = word_in(call->name, "memcpy __builtin_memcpy");
    opaque->is_observable = is_print;
    if (is_print)
        opaque->writes.count = 0;
    return true;
}

static bool is_global_name(const Call *call)
{
    CXCursor parent = clang_getCursorSemanticParent(call->function);
    while (parent.kind == CXCursor_LinkageSpec)
        parent = clang_getCursorSemanticParent(parent);
    return parent.kind == CXCursor_TranslationUnit;
}

/* The standard library's small helpers say what they do in plain C++. */
static bool is_plain_standard_helper(Lowering *l, const Call *call)
{
    return cursor_in_namespace(l->parser, call->function, "std") &&
           word_in(call->name, "swap operator[] size data begin end get operator() clamp _S_ref _S_ptr __get");
}

/* The constructor of one of CUB's algorithms only notes where its storage is, and its methods then use that. */
static Place lower_collective(Lowering *l, const Call *call, const Place *self)
{
    const char *owner = cursor_name(l->parser, clang_getCursorSemanticParent(call->function));
    const bool is_algorithm = has_prefix(owner, "Block Warp") && !strstr(owner, "RunLength");
    if (is_algorithm && self && call->function.kind == CXCursor_Constructor && call->arguments.count == 1 &&
        strstr(node_type(l->parser, call->arguments.items[0])->spelling, "TempStorage")) {
        Expr *storage = place_address(l, lower_place(l, call->arguments.items[0]));
        place_write(l, *self, expr_pure(l, self->type, &storage, 1), span_of(l, call));
        return place_void(l);
    }
    Call plain = *call;
    Expr *storage = NULL;
    if (is_algorithm && !self && call->is_method) {
        Expr *object = place_read(l, lower_object(l, call->object));
        storage =
            emit_temporary(l, expr_pure(l, type_pointer_to(l->parser, type_void(l->parser)), &object, 1), (Span){0});
        plain.is_method = false;
    }
    const Place result = lower_opaque_call(l, &plain, self, true);
    last_opaque(l)->is_collective = true;
    if (storage)
        VEC_PUSH(l->arena, last_opaque(l)->writes, storage);
    return result;
}

Place lower_vendor_call(Lowering *l, const Call *call, const Place *self)
{
    Place result;
    const bool is_global = is_global_name(call);
    const bool is_standard = !call->is_method && cursor_in_namespace(l->parser, call->function, "std");
    if (is_global &&
        word_in(call->name, "__assert_fail __assertfail __trap __builtin_trap __builtin_unreachable abort")) {
        emit(l, STMT_TRAP, span_of(l, call));
        return place_void(l);
    }
    if (is_global && (lower_amd_call(l, call, &result) || lower_synchronisation(l, call, &result) ||
                      lower_memory_access(l, call, &result)))
        return result;
    if ((is_global || is_standard) && lower_arithmetic(l, call, &result))
        return result;
    if (((is_global || is_standard) && lower_byte_copy(l, call)) || lower_fragment_access(l, call))
        return place_void(l);
    if (is_standard && word_in(call->name, "move forward as_const") && call->arguments.count == 1)
        return lower_place(l, call->arguments.items[0]);
    if (lower_group_call(l, call, self, &result) || lower_pipeline_call(l, call, self, &result) ||
        lower_atomic_class(l, call, self, &result) || (!self && lower_barrier_library(l, call, &result)) ||
        lower_confined_call(l, call, self, &result))
        return result;
    if (is_arithmetic(l, call))
        return lower_pure_call(l, call, self);
    if (is_plain_standard_helper(l, call))
        return inline_call(l, call, self, span_of(l, call));
    return cursor_in_namespace(l->parser, call->function, "cub hipcub rocprim cooperative_groups")
               ? lower_collective(l, call, self)
               : lower_opaque_call(l, call, self, true);
}
