// RDNA3 and RDNA4 renamed many opcodes. Each pair is the new name, and CDNA's.
#include "emulator/amdgpu/opcodes.h"

namespace tilefuzz::emu {

void add_rdna_names(OpcodeTable& table) {
  const std::initializer_list<std::pair<const char*, const char*>> names{
      {"s_add_co_i32", "s_add_i32"},
      {"s_add_co_u32", "s_add_u32"},
      {"s_add_co_ci_u32", "s_addc_u32"},
      {"s_sub_co_i32", "s_sub_i32"},
      {"s_sub_co_u32", "s_sub_u32"},
      {"s_sub_co_ci_u32", "s_subb_u32"},
      {"s_addk_co_i32", "s_addk_i32"},
      {"s_ctz_i32_b32", "s_ff1_i32_b32"},
      {"s_ctz_i32_b64", "s_ff1_i32_b64"},
      {"s_clz_i32_u32", "s_flbit_i32_b32"},
      {"s_clz_i32_u64", "s_flbit_i32_b64"},
      {"s_cls_i32", "s_flbit_i32"},
      {"v_add_nc_u32", "v_add_u32"},
      {"v_sub_nc_u32", "v_sub_u32"},
      {"v_subrev_nc_u32", "v_subrev_u32"},
      {"v_add_nc_i32", "v_add_i32"},
      {"v_sub_nc_i32", "v_sub_i32"},
      {"v_add_nc_u16", "v_add_u16"},
      {"v_sub_nc_u16", "v_sub_u16"},
      {"v_add_nc_i16", "v_add_i16"},
      {"v_sub_nc_i16", "v_sub_i16"},
      {"v_add_co_ci_u32", "v_addc_co_u32"},
      {"v_sub_co_ci_u32", "v_subb_co_u32"},
      {"v_subrev_co_ci_u32", "v_subbrev_co_u32"},
      {"v_mad_co_u64_u32", "v_mad_u64_u32"},
      {"v_mad_co_i64_i32", "v_mad_i64_i32"},
      {"v_ctz_i32_b32", "v_ffbl_b32"},
      {"v_clz_i32_u32", "v_ffbh_u32"},
      {"v_cls_i32", "v_ffbh_i32"},
      {"v_cvt_pk_rtz_f16_f32", "v_cvt_pkrtz_f16_f32"},
      {"v_dot2acc_f32_f16", "v_dot2c_f32_f16"},
      {"v_pk_min_num_f16", "v_pk_min_f16"},
      {"v_pk_max_num_f16", "v_pk_max_f16"}};
  for (const auto& [name, known] : names) table.alias(name, known);

  for (const std::string size : {"b32", "b64", "saveexec_b32", "saveexec_b64"}) {
    table.alias("s_and_not1_" + size, "s_andn2_" + size);
    table.alias("s_or_not1_" + size, "s_orn2_" + size);
  }
  for (const std::string name : {"v_min", "v_max", "v_min3", "v_max3", "v_med3", "v_minmax", "v_maxmin"}) {
    for (const char* type : {"_f32", "_f16"}) table.alias(name + "_num" + type, name + type);
  }
  for (const std::string name : {"fmac_f32", "fmaak_f32", "fmamk_f32", "mul_f32", "add_f32", "sub_f32", "subrev_f32",
                                 "mov_b32", "cndmask_b32", "max_f32", "min_f32", "max_num_f32", "min_num_f32",
                                 "dot2acc_f32_f16", "add_nc_u32", "lshlrev_b32", "and_b32"}) {
    table.alias("v_dual_" + name, "v_" + name);
  }
}

}  // namespace tilefuzz::emu
