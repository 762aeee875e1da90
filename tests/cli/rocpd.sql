-- The tables of rocprofv3's database that a trace is made of, with only the columns that are read.
CREATE TABLE rocpd_string_a1 (id INTEGER PRIMARY KEY, string);
CREATE TABLE rocpd_info_agent_a1 (id, type, type_index, product_name, extdata);
CREATE TABLE rocpd_info_kernel_symbol_a1 (id, display_name, arch_vgpr_count);
CREATE TABLE rocpd_event_a1 (id INTEGER PRIMARY KEY, category_id, stack_id, correlation_id, extdata);
CREATE TABLE rocpd_region_a1 (pid, tid, start, end, event_id, name_id);
CREATE TABLE rocpd_memory_copy_a1 (pid, tid, start, end, event_id, src_agent_id, dst_agent_id, size);
CREATE TABLE rocpd_kernel_dispatch_a1 (
    pid, tid, start, end, event_id, agent_id, queue_id, kernel_id, group_segment_size,
    workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z
);
CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_a1;

-- What must not be read.
CREATE TABLE rocpd_info_process_a1 (id, command, environment);
INSERT INTO rocpd_info_process_a1 VALUES (7, 'python quokka.py', '{"TOKEN": "quokka"}');
